"""Arrange a sweep's records into panels that compare modes. Nothing is averaged."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pcbench.errors import PcbenchError
from pcbench.manifest import flat_settings
from pcbench.record import RECORD_FILE, Record

MODE_ORDER = ("baseline", "discriminative", "generative", "regularized", "robust")


@dataclass(frozen=True)
class Row:
    mode: str
    setting: str  # what sets this row apart from the panel's others, such as "h=3"
    metrics: Mapping[str, float]


@dataclass(frozen=True)
class Panel:
    title: str
    measure: str  # "ll" or "accuracy"
    rows: list[Row]
    mixed_code: bool  # whether its records were made by different code or libraries


def read_records(folder: Path) -> dict[Path, Record]:
    records = {path.parent: Record.read(path) for path in sorted(folder.rglob(RECORD_FILE))}
    if not records:
        raise PcbenchError(f"There is no {RECORD_FILE} under {folder}. Name a sweep's folder.")
    return records


def panels(records: Sequence[Record]) -> list[Panel]:
    """One panel for each dataset, model and attack."""
    groups = defaultdict(list)
    for record in records:
        if record.status == "ok":
            groups[record.cell["dataset"], record.cell["model"], record.cell["attack"]].append(
                record
            )
    return [_panel(*key, group) for key, group in sorted(groups.items())]


def _panel(dataset: str, model: str, attack: str, records: list[Record]) -> Panel:
    records = sorted(records, key=_order)
    by_likelihood = any("attacked/ll" in record.metrics for record in records) or not all(
        "clean/accuracy" in record.metrics for record in records
    )
    rows = [
        Row(record.cell["mode"], setting, record.metrics)
        for record, setting in zip(records, _distinguishing_settings(records), strict=True)
    ]
    versions = {
        repr([record.provenance.get(key) for key in ("training_code", "attack_code", "libraries")])
        for record in records
    }
    mixed_code = len(versions) > 1
    title = f"{dataset}, {model}, " + ("no attack" if attack == "none" else f"{attack} attack")
    return Panel(title, "ll" if by_likelihood else "accuracy", rows, mixed_code)


def _order(record: Record) -> tuple[Any, ...]:
    cell = record.cell
    rank = MODE_ORDER.index(cell["mode"]) if cell["mode"] in MODE_ORDER else len(MODE_ORDER)
    return cell["h"] or 0, cell["norm"] or "", rank, cell["seed"]


def _distinguishing_settings(records: list[Record]) -> Iterator[str]:
    """For each record: its threat model, and every other setting that varies among its peers."""
    settings = [flat_settings(record.config) for record in records]
    for record, own in zip(records, settings, strict=True):
        shown = {
            axis: own[f"attack.{axis}"] for axis in ("h", "norm", "eps") if f"attack.{axis}" in own
        }
        if own.get("mode.h", shown.get("h")) != shown.get("h"):
            shown["mode.h"] = own["mode.h"]
        for key, value in own.items():
            # A baseline has an optimiser and patience of its own, which need no mention.
            peers = [
                other
                for peer, other in zip(records, settings, strict=True)
                if not key.startswith(("optimizer.", "stopping."))
                or (peer.cell["mode"] == "baseline") == (record.cell["mode"] == "baseline")
            ]
            if key not in _ALREADY_SHOWN and any(other.get(key, value) != value for other in peers):
                shown[key] = value
        yield " ".join(f"{key}={value}" for key, value in shown.items())


_ALREADY_SHOWN = {"attack.h", "attack.norm", "attack.eps", "mode.h", "mode.name"}
