"""Refuse the columns that would give the class away: identifiers, and recodings of the label."""

import math
import re

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from pcbench.data.own.faults import Faults
from pcbench.data.own.kinds import Columns
from pcbench.data.own.options import Options, Rows, override

ID_NAME = re.compile(r"(?i:(^|[\W_])(id|idx|uid|key)$|^id[\W_]|^index$)|[a-z](Id|ID)$")
LEAST_ROWS = 10  # fewer may rise by chance
MANY_VALUES = 20
IRREGULAR = 0.05  # the share of rows that may be out of order, or repeat a number
MISSING_TIES = 10  # a measurement this dense would repeat values so many times as often
EXCEPTIONS = 0.02  # of the rows that tell a recoding from a constant
ODDS = 500  # against any column of the table matching the classes by chance


def refuse_leaks(train: Rows, columns: Columns, options: Options, faults: Faults) -> None:
    """`train` is in the order of its file."""
    if train.image_shape:
        return
    y = None if train.labels is None else np.unique(train.labels, return_inverse=True)[1]
    by_class = y is not None and _is_sorted_by_class(y)
    leaks = {}
    for name, column in zip(train.names, train.x.T, strict=True):
        if name in options.keep:
            continue
        known = ~np.isnan(column)
        if y is not None and _follows_the_class(column[known], y[known], len(train.names)):
            leaks[name] = "is a recoding of the label, since the class decides its value"
        elif columns[name].kind == "category":  # the order of its indices means nothing
            many = len(columns[name].words) > MANY_VALUES
            if many and ID_NAME.search(name) and name not in options.categorical:
                leaks[name] = "looks like an identifier, since its name says so"
        elif sign := _sign_of_an_identifier(name, column[known], by_class):
            leaks[name] = f"looks like an identifier, since {sign}"
    if leaks:
        ignore = override("ignore", *options.ignore, *leaks, listed=True)
        keep = override("keep", *options.keep, *leaks, listed=True)
        causes = "; ".join(f"{name!r} {leak}" for name, leak in leaks.items())
        them = "it" if len(leaks) == 1 else "them"
        faults.add(
            f"{train.path}: {causes}. A model would learn {them} in place of the features. "
            f"Set {ignore} to leave {them} out, or {keep} to keep {them}.",
            ignore=list(leaks),
        )


def _is_sorted_by_class(y: NDArray[np.intp]) -> bool:
    """In any order, a row's class seldom differs from the last where nearly all rows have one."""
    others = len(y) - np.bincount(y).max()
    return bool(np.count_nonzero(np.diff(y)) <= y.max() + 2 * IRREGULAR * others)


def _sign_of_an_identifier(name: str, values: NDArray[np.float64], by_class: bool) -> str | None:
    """`by_class` says that the rows are sorted by class, which their order then gives away."""
    if len(values) < LEAST_ROWS:
        return None
    gaps, steps = np.diff(np.unique(values)), np.diff(values)
    ties = len(steps) - len(gaps)
    distinct, many = ties <= IRREGULAR * len(values), len(gaps) >= MANY_VALUES
    turns = min((steps > 0).sum(), (steps < 0).sum())
    if (values != values.round()).any():
        clock = many and by_class and not turns
        return "it runs in the order of the rows, which are sorted by class" if clock else None
    in_order = turns <= IRREGULAR * np.count_nonzero(steps)
    if in_order and (distinct or (many and by_class)):
        return "its whole numbers run in the order of the rows"
    # Where whole numbers lie g apart, about one draw in 2g meets an earlier one.
    if distinct and len(values) / (2 * np.median(gaps)) > MISSING_TIES * (ties + 1):
        return "its whole numbers lie close together and hardly ever repeat"
    if ID_NAME.search(name) and (distinct or many):
        return "its name says so"
    return None


def _follows_the_class(values: NDArray[np.float64], y: NDArray[np.intp], columns: int) -> bool:
    """Whether each class has one value, and not all the same one."""
    levels, level = np.unique(values, return_inverse=True)
    if not 2 <= len(levels) <= y.max(initial=0) + 1 + EXCEPTIONS * len(y):
        return False
    counts = np.zeros((y.max() + 1, len(levels)), int)
    np.add.at(counts, (y, level), 1)
    agreeing = np.bincount(counts.argmax(1), counts.max(1))
    exceptions, telling = len(y) - agreeing.sum(), agreeing.sum() - agreeing.max()
    log_orders = gammaln(agreeing.sum() + 1) - gammaln(agreeing + 1).sum()
    return bool(exceptions <= EXCEPTIONS * telling and log_orders > math.log(ODDS * columns))
