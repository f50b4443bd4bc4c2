"""Choose among cells that differ only in settings. No figure of the test rows plays a part."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from pcbench.report.statistics import Estimate
from pcbench.results.cells import CellResult
from pcbench.results.metrics import of_robustness
from pcbench.results.record import Record
from pcbench.results.tuning import (
    NO_SELECTION,
    TRANSFERS,
    TWINS,
    Selection,
    answer,
    question,
)

DIGITS = 12  # means that differ only by the order of their sums are equal


@dataclass(frozen=True)
class Candidate:
    """The cells of one setting: one for each seed and attack."""

    settings: dict[str, Any]
    cells: list[CellResult]

    @cached_property
    def scores(self) -> dict[str, Estimate]:
        """Each validation metric over the seeds."""
        return {name: own for name in TWINS if (own := self.estimate(name))}

    def estimate(self, name: str) -> Estimate | None:
        """A seed counts with its strongest attack."""
        by_seed = defaultdict(list)
        for cell in (cell for cell in self.cells if name in cell.metrics):
            by_seed[cell.settings["seed"]].append(cell.metrics[name])
        return Estimate.of(map(min, by_seed.values())) if by_seed else None

    def finished(self, name: str) -> int:
        """A cell that several sweeps share counts once."""
        return len({_trial(cell) for cell in self.cells if name in cell.metrics})

    @cached_property
    def parameters(self) -> float:
        own = self.estimate("model/parameters")
        return own.mean if own else math.inf

    @cached_property
    def learnt(self) -> bool:
        """Whether no seed is a classifier that the majority class matches, on validation rows."""
        records = (cell.record for cell in self.cells if cell.record)
        return all(_on_validation_rows(own).beats_majority() is not False for own in records)


@dataclass(frozen=True)
class Grid:
    """Rival settings for one dataset, model and mode, under one threat."""

    question: dict[str, Any]
    candidates: list[Candidate]
    metric: str | None
    unfinished: int  # cells

    @property
    def first(self) -> CellResult:
        return self.candidates[0].cells[0]

    @cached_property
    def varied(self) -> tuple[str, ...]:
        settings = [own.settings for own in self.candidates]
        keys = dict.fromkeys(key for own in settings for key in own if "sha256" not in key)
        return tuple(key for key in keys if len({repr(own.get(key)) for own in settings}) > 1)

    @cached_property
    def entrants(self) -> list[Candidate]:
        """A mean over fewer seeds, or a minimum over fewer attacks, would not compare."""
        counts = [own.finished(self.metric or "") for own in self.candidates]
        most = max(counts)
        return [own for own, n in zip(self.candidates, counts, strict=True) if n == most > 0]

    @cached_property
    def winner(self) -> Candidate | None:
        """Among equals, the one with the fewest parameters, and then the first."""
        metric = self.metric or ""

        def merit(own: Candidate) -> tuple[bool, float, float]:
            # A classifier that always says the same is hard to fool.
            eligible = own.learnt or not of_robustness(metric)
            return eligible, round(own.scores[metric].mean, DIGITS), -own.parameters

        return max(self.entrants, key=merit, default=None)


@dataclass(frozen=True)
class Tuning:
    cells: list[CellResult]  # all, each with `tuned` and `chosen`
    grids: list[Grid]  # those with rivals
    notes: list[str]

    @property
    def reported(self) -> list[CellResult]:
        """Without the cells that lost."""
        return [cell for cell in self.cells if cell.chosen is not False]


def tune(cells: Sequence[CellResult], metric: str | None = None) -> Tuning:
    """By that metric, or else by the one that the cells' sweeps name."""
    selections = {cell.selection for cell in cells} - {NO_SELECTION}
    named = {metric} if metric else {own.metric for own in selections if own.metric}
    for_each = tuple(sorted({key for own in selections for key in own.for_each}))
    notes = ["These sweeps differ in select, so nothing is chosen. Add --select METRIC."]
    selection = Selection(min(named) if len(named) == 1 else None, for_each)

    marks: dict[int, tuple[tuple[str, ...], bool | None]] = {}
    by_model: dict[str, tuple[tuple[str, ...], bool | None]] = {}
    shown = []
    # A grid without an attack, or without the metric, follows what was decided for its models.
    ordered = sorted(grids(cells, selection), key=_follows)
    followed = bool(ordered) and _follows(ordered[-1])
    for grid in ordered:
        members = [(own, cell) for own in grid.candidates for cell in own.cells]
        if _follows(grid) and all(_model(cell) in by_model for _, cell in members):
            marks |= {id(cell): by_model[_model(cell)] for _, cell in members}
            continue
        rivals = len(grid.candidates) > 1 and grid.varied and all(c.scores for c, _ in members)
        shown += [grid] if rivals else []
        for candidate, cell in members:
            chosen = candidate is grid.winner if rivals and grid.winner else None
            marks[id(cell)] = grid.varied if rivals else (), chosen
            if followed and by_model.get(_model(cell), ((), False))[1] is False:
                by_model[_model(cell)] = marks[id(cell)]
    marked = [
        replace(cell, tuned=own[0], chosen=own[1]) if (own := marks.get(id(cell))) else cell
        for cell in cells
    ]
    return Tuning(marked, shown, notes * (len(named) > 1))


def grids(cells: Iterable[CellResult], selection: Selection) -> list[Grid]:
    """Also those of a single candidate. Seeds of different code or data are never averaged."""
    asked: dict[str, dict[str, Any]] = {}
    found: dict[str, dict[str, Candidate]] = defaultdict(dict)
    unfinished: dict[str, int] = defaultdict(int)
    for cell in (cell for cell in cells if cell.settings):  # a damaged record may have none
        own = question(cell.settings, cell.kinds.attack, selection.for_each)
        asked[key := repr(own)] = own
        if cell.record:
            settings = answer(cell.settings)
            origin = [cell.provenance.get(name) for name in ("training_code", "data_sha256")]
            name = repr([sorted(settings.items()), origin])
            found[key].setdefault(name, Candidate(settings, [])).cells.append(cell)
        else:
            unfinished[key] += 1
    return [
        Grid(asked[key], sorted(own.values(), key=_order), selection.metric, unfinished[key])
        for key, own in found.items()
    ]


def _order(candidate: Candidate) -> list[tuple[float, str]]:
    values = candidate.settings.values()
    return [(own, "") if isinstance(own, int | float) else (0, str(own)) for own in values]


def _follows(grid: Grid) -> bool:
    return grid.first.settings["attack"] == "none" or bool(grid.metric and not grid.winner)


def _model(cell: CellResult) -> str:
    """Different settings may end in the same weights."""
    return repr([cell.provenance.get("model_sha256"), cell.settings["seed"], answer(cell.settings)])


def _trial(cell: CellResult) -> str:
    keys = (key for key in cell.settings if key.startswith(("attack", "seed")) and key != TRANSFERS)
    return repr(sorted((key, cell.settings[key]) for key in keys))


def _on_validation_rows(record: Record) -> Record:
    valid = {name: own for name, own in record.metrics.items() if name.startswith("valid/")}
    sizes = {
        f"test_{name}": record.provenance[f"valid_{name}"]
        for name in ("rows", "class_rows")
        if f"valid_{name}" in record.provenance
    }
    metrics = {name.replace("valid/", "clean/"): own for name, own in valid.items()}
    return replace(record, metrics=metrics, provenance=sizes)
