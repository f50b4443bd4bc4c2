"""Rank the modes of one contest by their score under attack, or say why that would be wrong."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from pcbench.errors import PcbenchError
from pcbench.report.overview import versions
from pcbench.report.overview.comparison import Row
from pcbench.report.overview.contests import UNDECIDED, Contest
from pcbench.report.overview.gaps import MIN_SEEDS, Gap, gaps_to_the_best
from pcbench.report.overview.row_scores import clean_row_scores, row_scores
from pcbench.results.cells import CellResult


class UnrankableError(PcbenchError):
    """The cells at hand allow no verdict."""


@dataclass(frozen=True)
class Standing:
    name: str
    cells: list[CellResult]  # of the seeds that all ranked modes have
    attacked: float
    clean: float
    behind: Gap  # the best
    cost_margin: float | None  # of how far `clean` is below the highest


@dataclass(frozen=True)
class Entrants:
    cells: dict[str, list[CellResult]]  # by name
    left_out: dict[str, str]  # why, by name


def entrants(contest: Contest) -> Entrants:
    """Reads no file."""
    if versions.mixed([row.cells[0].record for row in contest.rows if row.cells[0].record]):
        raise UnrankableError(
            "The cells were made by different code, libraries or data. Rerun them."
        )
    if any(row.undecided for row in contest.rows):
        raise UnrankableError(UNDECIDED)
    learnt = [row for row in contest.rows if not (row.verdict and contest.measure == "accuracy")]
    if len({row.mode for row in learnt}) < 2:
        raise UnrankableError("Fewer than two modes are better than naming the majority class.")
    rows = [row for row in learnt if len(row.cells) >= MIN_SEEDS]
    seeds = set.intersection(*map(_seeds, rows)) if rows else set()
    if len({row.mode for row in rows}) < 2 or len(seeds) < MIN_SEEDS:
        raise UnrankableError(
            f"To tell modes apart takes at least {MIN_SEEDS} finished seeds that they share. "
            "Add seed=0,1,2,3,4."
        )
    if "test_rows" not in contest.first.provenance:
        raise UnrankableError("The records do not count the test rows. Rerun the sweep.")
    ranked = {id(row) for row in rows}
    others = (row for row in contest.rows if id(row) not in ranked)
    return Entrants(
        {contest.name(row): _of_seeds(row, seeds) for row in rows},
        {contest.name(row): row.verdict or "too few seeds" for row in others},
    )


def rank(contest: Contest, entered: Entrants) -> list[Standing]:
    """The best first."""
    scores = [np.stack([row_scores(contest, c) for c in own]) for own in entered.cells.values()]
    gaps, standings = gaps_to_the_best(scores, shares=contest.measure == "accuracy"), []
    each = zip(entered.cells.items(), scores, gaps, _cost_margins(contest, entered), strict=True)
    for (name, cells), own, gap, cost_margin in each:
        clean = fmean(cell.metrics[f"clean/{contest.measure}"] for cell in cells)
        # What an attack gains on a few rows can overshoot.
        attacked = max(own.mean(), 0) if contest.measure == "accuracy" else own.mean()
        standings.append(Standing(name, cells, attacked, clean, gap, cost_margin))
    return sorted(standings, key=lambda standing: standing.behind.mean)


def _cost_margins(contest: Contest, entered: Entrants) -> list[float | None]:
    scores = []
    for cells in entered.cells.values():
        known = [own for cell in cells if (own := clean_row_scores(contest, cell)) is not None]
        if len(known) < len(cells):
            return [None] * len(entered.cells)
        scores.append(np.stack(known))
    return [gap.margin for gap in gaps_to_the_best(scores, shares=contest.measure == "accuracy")]


def _seeds(row: Row) -> set[int]:
    return {cell.settings["seed"] for cell in row.cells}


def _of_seeds(row: Row, seeds: set[int]) -> list[CellResult]:
    by_seed = {cell.settings["seed"]: cell for cell in row.cells}
    return [by_seed[seed] for seed in sorted(seeds)]
