"""Arrange finished cells into panels that compare modes. Only seeds are ever averaged."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pcbench.report.overview import threats, versions
from pcbench.report.statistics import Estimate
from pcbench.results.cells import AXES, CellResult
from pcbench.results.kinds import AttackKind, Kinds
from pcbench.results.metrics import of_robustness
from pcbench.results.tuning import TRANSFERS, UNSAID

VERSION = "version"  # stands for the code, libraries and data, as if it were a setting
THREAT = ("attack.h", "attack.norm", "attack.eps")
TRAINED_THREAT = ("mode.h", "mode.norm", "mode.eps")
# A baseline has an optimiser and patience of its own, and a mode has its own step.
TRAINING = ("optimizer.", "stopping.", "trainer.")
IMPOSSIBLE = "attacked/impossible"  # a record has it only if it is above 0
SHARED = ("attack.", "threat.", "dataset.")


@dataclass(frozen=True)
class Row:
    """Cells that differ in nothing but their seed."""

    settings: dict[str, Any]
    cells: list[CellResult]  # one for each seed
    shown: dict[str, Any]  # the settings that set it apart from the panel's other rows

    @property
    def mode(self) -> str:
        return str(self.settings["mode"])

    @property
    def kinds(self) -> Kinds:
        return self.cells[0].kinds

    @property
    def setting(self) -> str:
        return describe(self.shown)

    @property
    def undecided(self) -> bool:
        """Whether it is one of several settings, among which no choice was made."""
        return any(cell.tuned and cell.chosen is None for cell in self.cells)

    def setting_without(self, keys: Collection[str]) -> str:
        return describe({key: own for key, own in self.shown.items() if key not in keys})

    @cached_property
    def trial(self) -> str:
        """Equal for the rows of a panel that met the same attack and threat on the same data."""
        shared = (item for item in self.settings.items() if item[0].startswith(SHARED))
        return repr(sorted((k, own) for k, own in shared if k != TRANSFERS and own not in UNSAID))

    @cached_property
    def verdict(self) -> str:
        """Empty unless a seed's classifier has learnt nothing, which would pass for robust."""
        count = sum(c.record is not None and c.record.beats_majority() is False for c in self.cells)
        seeds = f" in {count} of {len(self.cells)} seeds" * (count < len(self.cells))
        return f"no better than the majority{seeds}" if count else ""

    @property
    def label(self) -> str:
        return self.labelled(self.setting)

    def labelled(self, setting: str) -> str:
        return f"{setting} ({self.verdict})".strip() if self.verdict else setting

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        values = defaultdict(list)
        for cell in self.cells:
            for name, value in cell.metrics.items():
                if _applies(name, value, cell) and not (self.verdict and of_robustness(name)):
                    values[name].append(value)
        if IMPOSSIBLE in values:
            values[IMPOSSIBLE] = list(self.by_seed(IMPOSSIBLE).values())
        return {name: Estimate.of(own) for name, own in values.items()}

    def by_seed(self, name: str) -> dict[int, float]:
        cells = {cell.settings["seed"]: cell.metrics for cell in self.cells}
        if name == IMPOSSIBLE:
            return {seed: own.get(name, 0) for seed, own in cells.items() if "attacked/ll" in own}
        return {
            seed: own[name] for seed, own in cells.items() if name in own and name in self.metrics
        }


@dataclass(frozen=True)
class Panel:
    title: str
    rows: list[Row]
    outranked: bool  # a panel of each row's best attack has this one's among them

    @property
    def attack(self) -> AttackKind:
        return self.rows[0].kinds.attack

    @property
    def attack_name(self) -> str:
        return _attack_name(self.rows[0])

    @property
    def measure(self) -> str:
        by_accuracy = all("clean/accuracy" in row.metrics for row in self.rows)
        return "accuracy" if by_accuracy and not self.has("attacked/ll") else "ll"

    @property
    def changes_and_moves(self) -> bool:
        """Whether its distances leave out the bits and categories that were changed too."""
        moving = (row for row in self.rows if not row.cells[0].counts_changes)
        return self.attack.minimises and any(row.settings.get("attack.h") for row in moving)

    @property
    def mixed_code(self) -> bool:
        return any(VERSION in row.shown for row in self.rows)

    @property
    def notes(self) -> list[str]:
        """What to know before comparing its rows."""
        notes = [self.attack.caveat]
        if self.rows[0].cells[0].joins:
            notes.append("Each test row counts with its best attack. Compare the modes by this.")
        if self.attack.proves:
            notes.append(
                "The true accuracy within the budget lies between the certified and the attacked "
                "one. The proof is looser for some modes, so do not rank them by it alone."
            )
        if any(row.cells[0].counts_changes for row in self.rows):
            notes.append("Where there is no norm, distances count changed bits and categories.")
        if self.changes_and_moves:
            notes.append(
                "Distances cover only the numeric columns. They are 0 where changing at most h "
                "bits or categories is enough."
            )
        if self.outranked:
            notes.append("This is one attack alone. Compare the modes by each row's best, above.")
        if any(row.verdict for row in self.rows):
            notes.append(
                "A classifier that is no better than the majority class is hard to fool only "
                "because it has learnt nothing. Its figures under attack are not shown."
            )
        if self.mixed_code:
            notes.append("These rows were made by different code, libraries or data. Rerun them.")
        return list(filter(None, notes))

    def has(self, metric: str) -> bool:
        return any(metric in row.metrics for row in self.rows)

    def clean(self, row: Row, measure: str | None = None) -> Estimate | None:
        """On the attacked rows, where only a sample was attacked. A network has no likelihood."""
        measure = measure or self.measure
        return row.metrics.get(f"attack/clean_{measure}", row.metrics.get(f"clean/{measure}"))


def panels(cells: Iterable[CellResult]) -> list[Panel]:
    """One for each dataset, model and attack. A cell that several sweeps share counts once.

    The panels of each row's best attack come before those of the single attacks.
    """
    groups: dict[tuple[str, str, bool, str], dict[str, Row]] = defaultdict(dict)
    joined: set[int] = set()
    for cell in cells:
        if cell.record:
            eps = cell.settings.get("attack.eps")  # one budget says little of a table of distances
            joined.update(id(own) for own in cell.joins if own.settings.get("attack.eps") == eps)
            settings = cell.settings | {VERSION: versions.version(cell.record), "seed": None}
            dataset = cell.settings.get("dataset.path") or cell.settings["dataset"]
            group = groups[dataset, cell.settings["model"], not cell.joins, cell.settings["attack"]]
            row = group.setdefault(repr(sorted(settings.items())), Row(settings, [], {}))
            if all(other.settings["seed"] != cell.settings["seed"] for other in row.cells):
                row.cells.append(cell)
    return [_panel(key, list(group.values()), joined) for key, group in sorted(groups.items())]


def describe(settings: dict[str, Any]) -> str:
    names = (key.removeprefix("attack.") if key in THREAT else key for key in settings)
    return " ".join(f"{name}={value}" for name, value in zip(names, settings.values(), strict=True))


def mode_order(kinds: Kinds) -> float:
    return math.inf if kinds.mode.rank is None else kinds.mode.rank


def _applies(name: str, value: float, cell: CellResult) -> bool:
    """An attack that stops at its budget has no median distance, and failures have no mean."""
    if name == "distance/median":
        return cell.kinds.attack.minimises
    return math.isfinite(value) or not name.startswith("distance/mean")


def _attack_name(row: Row) -> str:
    attack = str(row.settings["attack"])
    return attack if row.cells[0].joins else f"{'no' if attack == 'none' else attack} attack"


def _panel(key: tuple[str, str, bool, str], rows: list[Row], joined: set[int]) -> Panel:
    dataset, model, *_ = key
    rows.sort(key=_order)
    mixed = versions.mixed([cell.record for row in rows for cell in row.cells[:1] if cell.record])
    for row, shown in zip(rows, _distinguishing_settings(rows), strict=True):
        row.shown.update({key: own for key, own in shown.items() if mixed or key != VERSION})
    title = _attack_name(rows[0])
    outranked = any(id(cell) in joined for row in rows for cell in row.cells)
    limits, *others = {threats.limits(row.settings, threats.IN_A_TITLE) for row in rows}
    title += f" ({limits})" if limits and not others else ""  # else the rows' settings say it
    return Panel(f"{dataset}, {model}, {title}", rows, outranked)


def _order(row: Row) -> tuple[Any, ...]:
    rank = mode_order(row.kinds)
    h = row.settings["h"] or 0  # the attack's, or else the mode's
    return h if row.settings.get("attack.h") == h else 0, row.settings["norm"] or "", rank, h


def _distinguishing_settings(rows: Sequence[Row]) -> Iterator[dict[str, Any]]:
    """For each row: its threat model, and every other setting that varies among its peers."""

    def peers(row: Row, key: str) -> tuple[str, object]:
        if key == "optimizer.lr":
            return key, row.mode
        if key == TRANSFERS:
            return key, "clean/ll" in row.cells[0].metrics
        return key, row.kinds.mode.stand_in and key.startswith(TRAINING)

    # A mode's budget needs no mention where it is the attack's.
    crossed = [
        trained
        for trained, attacked in zip(TRAINED_THREAT, THREAT, strict=True)
        if any(row.settings.get(trained) not in (None, row.settings.get(attacked)) for row in rows)
    ]
    seen = defaultdict(set)
    for row in rows:
        for key, value in row.settings.items():
            seen[peers(row, key)].add(repr(value))
    for row in rows:
        own = row.settings
        shown = {key: own[key] for key in THREAT if own.get(key) is not None}
        shown |= {key: own[key] for key in crossed if own.get(key) is not None}
        varying = [key for key in own if len(seen[peers(row, key)]) > 1]
        varying = [key for key in varying if not (key.startswith("threat.") and own[key] in UNSAID)]
        shown |= {key: own[key] for key in row.cells[0].tuned if key in own}
        yield shown | {
            key: own[key] for key in varying if key not in (*AXES, *TRAINED_THREAT, "mode.name")
        }
