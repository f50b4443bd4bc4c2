"""A cell's score under attack, spread over the rows of the test split so that modes can be paired.

The mean over the split is the score. An attacked row stands for those that the sample left out.
"""

import numpy as np
from numpy.typing import NDArray

from pcbench.report.overview.contests import Contest
from pcbench.report.overview.opening import open_samples
from pcbench.results.best_attack import Values, within_its_budget
from pcbench.results.cells import CellResult
from pcbench.results.samples import read_samples


def row_scores(contest: Contest, cell: CellResult) -> NDArray[np.float64]:
    """(test rows,). As in `best_attack`, an attack on fewer rows counts with what it gains."""
    return _spread(cell, [_outcomes(contest, own) for own in cell.joins or [cell]])


def proven_row_scores(contest: Contest, cell: CellResult) -> NDArray[np.float64]:
    """(test rows,): each one's bound on the log-likelihood, or whether it is proven right."""
    if contest.measure == "ll":
        rows, values = open_samples(cell, "indices", "bound")
    else:
        rows, radius = open_samples(cell, "indices", "radius")
        values = (radius > contest.budget) * _outcomes(contest, cell)[1]
    return _spread(cell, [(rows, values.astype(float))])


def _spread(cell: CellResult, outcomes: list[tuple[Values, Values]]) -> NDArray[np.float64]:
    (rows, least), *others = outcomes
    size = cell.provenance["test_rows"]
    if any(np.isneginf(own).any() for _, own in outcomes):
        return np.full(size, -np.inf)
    if cell.kinds.attack.aim == "class":  # only rows that the model gets right were attacked
        weight, rest = cell.metrics["clean/accuracy"], 0.0
    else:
        weight, rest = 1, float(least.mean())
    scores = np.full(size, rest)
    scores[rows] += (least - rest) * size / max(1, len(rows))
    for own_rows, own in others:
        rows, here, there = np.intersect1d(rows, own_rows, return_indices=True)
        before, least = least[here], np.minimum(least[here], own[there])
        scores[rows] += (least - before) * size / max(1, len(rows))
    return weight * scores


def clean_row_scores(contest: Contest, cell: CellResult) -> NDArray[np.float64] | None:
    """(test rows,), without an attack. An older samples file lacks them."""
    path = (cell.joins or [cell])[0].samples_path
    name = "test_ll" if contest.measure == "ll" else "test_correct"
    scores = read_samples(path, name).get(name) if path else None
    return None if scores is None else scores.astype(float)


def _outcomes(contest: Contest, cell: CellResult) -> tuple[Values, Values]:
    """The attacked rows, and each one's log-likelihood or whether it stayed right."""
    if contest.measure == "ll":
        rows, values = open_samples(cell, "indices", "found")
    elif cell.kinds.attack.aim == "class":
        rows, distances = open_samples(cell, "indices", "distance")
        eps = contest.budget
        values = np.isinf(distances) if eps is None else within_its_budget(cell, distances) > eps
    elif cell.kinds.attack.aim == "likelihood":
        rows, y, predicted = open_samples(cell, "indices", "y", "predicted")
        values = predicted == y
    else:
        rows, correct = open_samples(cell, "scored", "correct")
        values = correct.mean(0)
    return rows, values.astype(float)
