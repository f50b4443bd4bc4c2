"""The one reader of a sweep: every cell under a folder, whether it is done, failed or pending."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from pcbench.errors import PcbenchError, StoredFileError
from pcbench.results.kinds import Kinds
from pcbench.results.manifest import MANIFEST_FILE, Manifest, flat_settings
from pcbench.results.record import RECORD_FILE, Record
from pcbench.results.tuning import NO_SELECTION, Selection

AXES = ("dataset", "model", "mode", "attack", "h", "norm", "seed")
STATUSES = ("done", "failed", "pending")


@dataclass(frozen=True)
class CellResult:
    folder: Path
    status: Literal["done", "failed", "pending"]
    settings: dict[str, Any]  # its axes, and its settings under the keys of the command line
    kinds: Kinds = field(default_factory=Kinds)
    record: Record | None = None  # if it is done
    error: str | None = None
    joins: tuple["CellResult", ...] = ()  # if it is no cell of a sweep, but their best attack
    selection: Selection = NO_SELECTION  # its sweep's
    tuned: tuple[str, ...] = ()  # the settings in which its rivals differ, once those are known
    chosen: bool | None = None  # whether it won among them; None: no choice was made

    @property
    def metrics(self) -> dict[str, float]:
        return self.record.metrics if self.record else {}

    @property
    def provenance(self) -> dict[str, Any]:
        return self.record.provenance if self.record else {}

    @property
    def counts_changes(self) -> bool:
        """Whether its distances are numbers of changed bits and categories, and not a norm's."""
        return self.kinds.attack.proves and self.settings["norm"] is None

    @property
    def budget(self) -> float | None:
        """The attack's, in the unit of its distances."""
        return self.settings.get("attack.h" if self.counts_changes else "attack.eps")

    @cached_property
    def samples_path(self) -> Path | None:
        """None if the attack saved none, or if this is a copy without the store."""
        path = self.record and self.record.samples_path and self.folder / self.record.samples_path
        return path if isinstance(path, Path) and path.exists() else None


def read_cells(root: Path) -> list[CellResult]:
    cells: dict[Path, CellResult] = {}
    started: dict[Path, str] = {}
    sweeps: dict[Path, Selection] = {}
    for name, subfolders, files in os.walk(root):  # a sweep comes before its cells
        folder = Path(name)
        subfolders[:] = sorted(set(subfolders) - {"wandb"})
        if MANIFEST_FILE in files:
            manifest = Manifest.read(folder)
            sweeps[folder] = manifest.selection
            for cell, settings in manifest.cells.items():
                place = folder / cell
                cells[place] = CellResult(place, "pending", settings, manifest.kinds[cell])
                started[place] = manifest.started
        planned = cells.get(folder) or CellResult(folder, "pending", {})
        own = _read(planned, started.get(folder)) if RECORD_FILE in files else None
        # A failed cell that its sweep no longer has could never be mended by a rerun.
        if own and (own.record or folder in started or folder.parent not in sweeps):
            cells[folder] = own
    if not cells:
        raise PcbenchError(f"There is no {RECORD_FILE} under {root}. Name a sweep's folder.")
    return [
        replace(own, selection=sweeps.get(at.parent, NO_SELECTION)) for at, own in cells.items()
    ]


def status_line(cells: Iterable[CellResult]) -> str:
    counts = Counter[str](cell.status for cell in cells)
    return ", ".join(f"{counts[status]:,} {status}" for status in STATUSES)


def failures(cells: Iterable[CellResult]) -> dict[str | None, list[str]]:
    """The names of the failed cells, by their error."""
    by_error = defaultdict(list)
    for cell in cells:
        if cell.status == "failed":
            by_error[cell.error].append(cell.folder.name)
    return by_error


def _read(planned: CellResult, started: str | None) -> CellResult | None:
    """None if the record is older than the latest run, which has yet to replace it."""
    try:
        record = Record.read(planned.folder / RECORD_FILE)
    except StoredFileError as error:
        return replace(planned, status="failed", error=str(error))
    if started and record.provenance["written"] < started:
        return None
    settings = record.cell | flat_settings(record.config)
    if record.status == "ok":
        return CellResult(planned.folder, "done", settings, record.kinds, record)
    return CellResult(planned.folder, "failed", settings, record.kinds, error=record.error)
