"""Write a model's rows as the table of `fit` wrote its own: the same values and dtypes."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pcbench.data.preprocessing import UNSEEN, Preprocessing


class Originals:
    def __init__(
        self, table: pd.DataFrame, codes: NDArray[np.float64], about: Preprocessing
    ) -> None:
        """`table` has the model's columns, and `codes` its rows as unscaled numbers."""
        self.kinds, self.dtypes = about.kinds, list(table.dtypes)
        self.values: dict[int, list[Any]] = {}  # of a bit or a category, by its index
        for place, (kind, words) in enumerate(zip(about.kinds, about.words, strict=True)):
            if kind in ("bit", "category"):
                column = table.iloc[:, place]
                truth = pd.api.types.infer_dtype(column, skipna=True) == "boolean"
                values: list[Any] = (
                    [False, True] if truth and kind == "bit" else list(words or (0, 1))
                )
                for index in range(len(values)):
                    if len(cells := column[codes[:, place] == index]):
                        values[index] = cells.value_counts().index[0]
                self.values[place] = [*values, UNSEEN]

    def column(self, place: int, numbers: NDArray[np.float64]) -> "pd.Series[Any]":
        """From unscaled numbers without gaps."""
        if place in self.values:
            cells = np.array(self.values[place], object)[numbers.round().astype(int)]
            return _typed(pd.Series(cells, dtype=object), self.dtypes[place])
        if self.kinds[place] == "real":
            return pd.Series(numbers)
        whole = pd.Series(numbers.round() + 0.0)
        return _typed(whole, self.dtypes[place] if self.dtypes[place].kind in "if" else np.int64)

    def filled(
        self,
        place: int,
        given: "pd.Series[Any]",
        numbers: NDArray[np.float64],
        gaps: NDArray[np.bool_],
    ) -> "pd.Series[Any]":
        """`given` with its gaps taken from `numbers`, which also has its other cells."""
        cells = self.column(place, numbers).set_axis(given.index)
        if place in self.values:
            return _typed(given.astype(object).mask(gaps, cells.astype(object)), given.dtype)
        exact = pd.Series(np.where(gaps, cells.to_numpy(np.float64), numbers), given.index)
        return _typed(exact, given.dtype) if given.dtype.kind in "iuf" else exact


def _typed(cells: "pd.Series[Any]", dtype: Any) -> "pd.Series[Any]":
    """With that dtype, unless it would change a value."""
    if isinstance(dtype, pd.CategoricalDtype):
        new = [value for value in cells.unique() if value not in dtype.categories]
        return cells.astype(
            pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered) if new else dtype
        )
    try:
        typed = cells.astype(dtype)
    except (TypeError, ValueError, OverflowError):
        return cells.infer_objects()
    rounded = typed.dtype.kind == "f" and cells.dtype.kind == "f"
    return typed if rounded or typed.tolist() == cells.tolist() else cells.infer_objects()
