"""Turn one column of a user's cells into numbers, by the kind and words that a model stores."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcbench.data.words import NUMBER, TRUTH, word_indices, word_of


def encoded(
    name: str, column: Any, kind: str, words: Sequence[str], gap_marks: Sequence[str]
) -> NDArray[np.float64]:
    """Unscaled. `column` is a Series, or an array, which may hold a category's index where no
    word could be mistaken for one."""
    import pandas as pd  # slow to import, and a model loads without it

    cells = pd.Series(column).infer_objects()
    if kind == "category":
        indexed = isinstance(column, np.ndarray) and cells.dtype.kind in "iuf"
        if indexed and not any(re.fullmatch(NUMBER, word) for word in words):
            if not cells.dropna().isin(range(len(words) + 1)).all():
                raise ValueError(f"Column {name!r} needs words or their indices.")
            return cells.to_numpy(np.float64)
    marks = [float(mark) for mark in gap_marks if re.fullmatch(NUMBER, mark)]

    def number(word: str, index: int) -> float:
        value = float(word) if re.fullmatch(NUMBER, word) else None
        if word in ("", *gap_marks) or value in marks:
            return np.nan
        if kind == "category":
            return index
        if value is None and not ((kind == "bit" or words) and word.lower() in TRUTH):
            raise ValueError(f"Column {name!r}: {word!r} is not a number.")
        return TRUTH[word.lower()] if value is None else value

    if kind != "category" and cells.dtype.kind in "biuf":
        numbers = cells.to_numpy(np.float64, na_value=np.nan)
        numbers = np.where(np.isin(numbers, marks), np.nan, numbers)
    else:
        codes, distinct = pd.factorize(cells)
        spelt = list(map(word_of, distinct))
        numbers = np.array([*map(number, spelt, word_indices(spelt, words)), np.nan])[codes]
    if kind == "bit" and len(odd := np.setdiff1d(numbers[~np.isnan(numbers)], [0, 1])):
        raise ValueError(f"Column {name!r}: {odd[0]:g} is not a bit.")
    return numbers
