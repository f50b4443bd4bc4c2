"""Attacked rows in the table's own columns and words. Only the local page gets them."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcbench.data.preprocessing import Preprocessing
from pcbench.report.overview.fooled import Fooled
from pcbench.report.overview.text import number

SHOWN_COLUMNS = 20  # of a wider row, those that changed most
DIGITS = 3  # of a column's standard deviation


class Entry(NamedTuple):
    column: str
    before: str
    after: str | None  # None: it reads as before


class AttackedRow(NamedTuple):
    mode: str
    outcome: Entry
    distance: float | None
    entries: list[Entry]
    hidden: int  # columns
    hidden_changes: int


def attacked_rows(
    mode: str, rows: Fooled, columns: Preprocessing, classes: tuple[str, ...], distances: bool
) -> Iterator[AttackedRow]:
    """Without `classes`, the outcome is the log-likelihood."""
    names = columns.column_names()
    worded = np.isin(columns.kinds or ["real"] * len(names), ("bit", "category"))
    texts = zip(_texts(columns, rows.x), _texts(columns, rows.x_adv), strict=True)
    for place, (old, new) in enumerate(texts):
        changed = np.array(old) != np.array(new)
        sizes = np.where(worded, math.inf, np.abs(rows.x_adv[place] - rows.x[place]))
        shown = np.sort(np.argsort(-np.where(changed, sizes, 0), kind="stable")[:SHOWN_COLUMNS])
        before, after = rows.before[place], rows.after[place]
        yield AttackedRow(
            mode,
            Entry("true → predicted class", classes[before], classes[after])
            if classes
            else Entry("log-likelihood", number(before, 2), number(after, 2)),
            float(rows.cost[place]) if distances else None,
            [Entry(names[at], old[at], new[at] if changed[at] else None) for at in shown],
            len(names) - len(shown),
            int(changed.sum() - changed[shown].sum()),
        )


def _texts(columns: Preprocessing, x: Any) -> list[list[str]]:
    table = columns.inverse_transform(x).itertuples(index=False, name=None)
    return [list(map(_text, row, columns.scale)) for row in table]


def _text(value: Any, scale: float) -> str:
    if pd.isna(value):
        return "(missing)"
    if not isinstance(value, float):
        return str(value)
    decimals = max(0, DIGITS - math.floor(math.log10(scale)))
    return np.format_float_positional(round(value, decimals) + 0.0, trim="-")
