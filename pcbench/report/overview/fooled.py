"""The rows on which a cell's attacks succeeded, before and after, as the model sees them."""

from typing import NamedTuple

import numpy as np

from pcbench.report.overview.contests import Contest
from pcbench.report.overview.opening import open_samples
from pcbench.results.best_attack import Values
from pcbench.results.cells import CellResult


class Fooled(NamedTuple):
    indices: Values  # in the test split
    x: Values
    x_adv: Values
    before: Values  # the true class, or the log-likelihood
    after: Values  # the predicted class, or the log-likelihood
    cost: Values  # the attacker's: a distance, or else a figure that is better if lower

    def at(self, places: Values) -> "Fooled":
        return Fooled(*(values[places] for values in self))


def fooled_rows(contest: Contest, cell: CellResult) -> Fooled:
    """Each row with its best attack, the cheapest first."""
    parts = [_successes(contest, own) for own in cell.joins or [cell]]
    rows = Fooled(*map(np.concatenate, zip(*parts, strict=True)))
    rows = rows.at(np.argsort(rows.cost, kind="stable"))
    return rows.at(np.sort(np.unique(rows.indices, return_index=True)[1]))


def _successes(contest: Contest, cell: CellResult) -> Fooled:
    indices, x = open_samples(cell, "indices", "x")
    if contest.measure == "ll":
        x_adv, clean, found = open_samples(cell, "x_adv", "clean", "found")
        lower = found < clean  # never where the row was impossible already
        cost = np.subtract(found, clean, out=np.zeros(len(found)), where=lower)
        return Fooled(indices, x, x_adv, clean, found, cost).at(lower)
    if not len(indices):  # no row was right, so none was attacked
        return Fooled(indices, x, x, indices, indices, indices)
    y, predicted = open_samples(cell, "y", "predicted")
    if cell.kinds.attack.aim == "class":
        x_adv, distance = open_samples(cell, "x_adv", "distance")
        return Fooled(indices, x, x_adv, y, predicted, distance).at(np.isfinite(distance))
    x_adv, clean = open_samples(cell, "x_misleading", "clean_predicted")
    changes = (np.abs(x_adv - x) > 0).sum(1)
    return Fooled(indices, x, x_adv, y, predicted, changes).at((clean == y) & (predicted != y))
