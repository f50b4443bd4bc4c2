"""Find the cells that lie so far from the rest of their column that they would decide a result.

The training rows set each column's limits, and every split is held to them.
"""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pcbench.data.own.faults import Faults
from pcbench.data.own.options import Options, Rows, override

# A value is wild if it lies this many times as far from the median as the farthest of the others.
# The factor grows with the weight of the column's tail, and is highest where few values show it.
# Beyond that, even a true value lies a hundred deviations out, and would decide the likelihood.
FACTORS = LEAST_FACTOR, MOST_FACTOR = 5.0, 20.0
SURPRISE = 10  # times the tail's weight is the log of the factor
TAIL_SHARE, LEAST_TAIL = 0.05, 12  # the rows that show a tail's weight
FEW_VALUES, FEW_ROWS = 5, 0.02  # at most so many distinct values are wild, or that share of rows
LEAST_MARK = 999  # in size, of one that most rows hold, or that is all that varies
NAMED_COLUMNS = 10

Parts = dict[str, Rows]
Cells = dict[str, NDArray[np.bool_]]  # by split, shaped like its x

log = logging.getLogger(__name__)


class Limits:
    """For each column, the range outside which a value is wild."""

    def __init__(self, train: Rows, numeric: Sequence[bool]) -> None:
        self.numeric = np.array(numeric)  # no bit or category is wild
        columns = [train.x.ravel()] if train.image_shape else train.x.T
        self.low, self.high = np.transpose([limits(column) for column in columns])
        tame = (train.x >= self.low) & (train.x <= self.high)
        self.least = train.x.min(0, where=tame, initial=np.inf)
        self.most = train.x.max(0, where=tame, initial=-np.inf)

    def applied(self, parts: Parts, options: Options, faults: Faults) -> Parts:
        train = next(iter(parts.values()))
        checked = self.numeric & ~np.isin(train.names, options.keep)
        wild = {s: ((own.x < self.low) | (own.x > self.high)) & checked for s, own in parts.items()}
        if not (found := first(parts, wild)):
            return parts
        if options.wild == "missing":
            return blanked(parts, wild, options)
        where, column = found
        names = np.compress(np.any([own.any(0) for own in wild.values()], 0), train.names)
        keep = override("keep", *options.keep, *names.tolist(), listed=True)
        faults.add(
            f"{where} lies far from the column's other values, which run from "
            f"{self.least[column]:g} to {self.most[column]:g} in the training rows. Such cells: "
            f"{count(wild):,}. Set dataset.wild=missing to treat them as missing, or "
            f"{keep if len(names) <= NAMED_COLUMNS else 'dataset.wild=keep'} if they are real.",
            wild="missing",
        )
        return blanked(parts, wild, options)


def limits(values: NDArray[np.float64]) -> tuple[float, float]:
    """The range outside which a value is wild beside these, which may hold wild ones."""
    values = values[~np.isnan(values)]
    centre = float(np.quantile(values, 0.5, method="nearest"))
    if without := _limits_without_a_dominant_mark(values, centre):
        return without
    tail = max(LEAST_TAIL, round(TAIL_SHARE * len(values)))
    distances = np.sort(np.abs(values[values != centre] - centre))[::-1]
    if not len(distances):  # a constant column is not scaled, so its unit is 1
        return centre - LEAST_FACTOR, centre + LEAST_FACTOR

    cuts = np.flatnonzero(distances[:-1] > LEAST_FACTOR * distances[1:]) + 1
    rest = distances
    for cut in cuts[2 * cuts < len(values)]:
        if distances[cut - 1] > _reach(distances[cut:], tail) and (
            cut <= FEW_ROWS * len(values) or _are_marks(values, centre, distances[cut])
        ):
            rest = distances[cut:]
    reach = _reach(rest, tail)
    # The long tail of a positive column excuses no mark such as −999.
    negative = np.unique(values[(values < 0) & (values > centre - reach)])
    one_sided = len(negative) <= 1 and len(np.unique(values)) > LEAST_TAIL
    below = min(reach, _reach_below(values, centre)) if one_sided else reach
    return centre - below, centre + reach


def _limits_without_a_dominant_mark(
    values: NDArray[np.float64], centre: float
) -> tuple[float, float] | None:
    """A mark that is the median, or the only value beside it, would set the limits itself."""
    levels = np.unique(values)
    for level in levels if len(levels) == 2 else [centre]:
        if len(levels) > 1 and abs(level) >= LEAST_MARK and _is_all_nines(level):
            low, high = limits(values[values != level])
            if not low <= level <= high:
                return low, high
    return None


def _is_all_nines(value: float) -> bool:
    return set(f"{value:.12g}") <= set("-.9")


def _are_marks(values: NDArray[np.float64], centre: float, within: float) -> bool:
    """Whether the frequent values beyond that distance stand for something else. Among few levels,
    such as doses of 0, 1 and 1,000, only one that is all nines does."""
    levels = np.unique(values)
    far = levels[np.abs(levels - centre) > within]
    return len(far) <= FEW_VALUES and (all(map(_is_all_nines, far)) or len(levels) > LEAST_TAIL)


def _reach(distances: NDArray[np.float64], tail: int) -> float:
    """`distances` are positive and falling. The tail's weight is Hill's estimate."""
    logs = np.log(distances[: tail + 1])
    weight = (logs[:-1] - logs[-1]).mean() if len(logs) > LEAST_TAIL else math.inf
    return float(distances[0] * np.exp(np.clip(SURPRISE * weight, *np.log(FACTORS))))


def _reach_below(values: NDArray[np.float64], centre: float) -> float:
    """Down to the mirror image of the largest value, and at least as far as for a light tail."""
    return float(max(centre + values.max(), LEAST_FACTOR * (centre - values[values >= 0].min())))


def first(parts: Parts, cells: Cells) -> tuple[str, int] | None:
    """Where the first of these cells is and what it holds; and its column."""
    for split, rows in parts.items():
        if cells[split].any():
            row, column = map(int, np.unravel_index(cells[split].argmax(), rows.x.shape))
            place = f"{rows.path}, row {rows.numbers[row]}, column {rows.names[column]!r}"
            if np.isnan(value := rows.x[row, column]):
                return f"{place}: {rows.cells(column)[row]!r}", column
            return f"{place}: {value:.12g}", column
    return None


def count(cells: Cells) -> int:
    return sum(map(np.count_nonzero, cells.values()))


def blanked(parts: Parts, cells: Cells, options: Options) -> Parts:
    if options.wild == "missing":  # otherwise they were refused
        path = next(iter(parts.values())).path
        log.info("%s: wild values that count as missing: %d.", path, count(cells))
    return {s: replace(rows, x=np.where(cells[s], np.nan, rows.x)) for s, rows in parts.items()}
