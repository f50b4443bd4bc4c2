"""The columns' names, kinds and scaling, decided on training rows and stored with the model."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcbench.data.encoding import encoded
from pcbench.data.words import tidy

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["real", "whole", "bit", "category"]

NUMBER, BIT = 0, -1  # in a column's `levels`; a category has its number of words there
UNSEEN = "(unseen)"  # any category that the training rows lack
# Relative to the feature's size, so that a feature in tiny units is not mistaken for a constant.
NEAR_ZERO_SPREAD = 1e-9


@dataclass(frozen=True)
class Preprocessing:
    """Keeps `columns` of the raw features, as (value − shift) / scale.

    Bits and categories are not scaled. A category is the index of its word, and one that is not
    among the words is their number.
    """

    raw_features: int
    columns: tuple[int, ...]
    shift: tuple[float, ...]
    scale: tuple[float, ...]
    # For each kept column, or empty: the benchmarks are all reals or all bits, as published.
    names: tuple[str, ...] = ()
    kinds: tuple[Kind, ...] = ()
    words: tuple[tuple[str, ...], ...] = ()  # of a category, or of a bit that is written in words
    gap_marks: tuple[str, ...] = ()  # what the table writes for a missing value
    # The place of each column of whole numbers, with its least and its greatest training value.
    whole_ranges: tuple[tuple[int, float, float], ...] = ()

    @classmethod
    def identity(cls, features: int) -> "Preprocessing":
        return cls(features, tuple(range(features)), (0.0,) * features, (1.0,) * features)

    @classmethod
    def per_feature(cls, train: NDArray[np.float64]) -> "Preprocessing":
        """For tables: drop constant features and standardise each of the others."""
        mean, deviation = train.mean(0), train.std(0)
        (kept,) = np.nonzero(deviation > NEAR_ZERO_SPREAD * np.abs(mean))
        shift, scale = (tuple(array[kept].tolist()) for array in (mean, deviation))
        return cls(train.shape[1], tuple(kept.tolist()), shift, scale)

    @classmethod
    def overall(cls, train: NDArray[np.float64 | np.uint8]) -> "Preprocessing":
        """For images: standardise all pixels by one mean and one deviation."""
        pixels = train.shape[1]
        mean, deviation = float(train.mean()), float(train.std())
        return cls(pixels, tuple(range(pixels)), (mean,) * pixels, (deviation,) * pixels)

    @classmethod
    def standardising(cls, train: NDArray[np.float64], shared: bool) -> "Preprocessing":
        """For a user's data, which may have gaps, and keeps even its constant features."""
        axis, features = None if shared else 0, train.shape[1]
        mean, deviation = np.nanmean(train, axis), np.nanstd(train, axis)
        scale = np.where(deviation > NEAR_ZERO_SPREAD * np.abs(mean), deviation, 1)
        values = (tuple(np.broadcast_to(array, features).tolist()) for array in (mean, scale))
        return cls(features, tuple(range(features)), *values)

    def transform(self, raw: ArrayLike) -> NDArray[np.float32]:
        """Rows in the table's own units and words, as the model sees them: a DataFrame, whose
        columns are found by name, or an array (n, raw_features). Where a category's words are
        not numbers, an array may hold its index."""
        if hasattr(raw, "iloc") and np.ndim(raw) == 2:
            columns = self._columns_of(raw)
        else:
            rows = np.asarray(raw, object if self.kinds else np.float64)
            self._check_shape(rows.shape)
            if not self.kinds:
                return self.scaled(rows[:, self.columns])
            columns = list(rows[:, self.columns].T)
        about = zip(self.column_names(), columns, *self._kinds_and_words(), strict=True)
        return self.scaled(np.transpose([encoded(*own, self.gap_marks) for own in about]))

    def inverse_transform(self, x: ArrayLike) -> "pd.DataFrame":
        """The model's rows in the table's own columns, units and words."""
        import pandas as pd

        raw = self.unscaled(np.atleast_2d(np.asarray(x)))
        columns: list[Any] = []
        for values, kind, words, scale in zip(
            raw.T, *self._kinds_and_words(), self.scale, strict=True
        ):
            if kind == "real":  # without the digits that float32 has made up
                columns.append(values.round(6 - int(np.ceil(np.log10(scale)))) + 0.0)
            elif words:
                codes = np.nan_to_num(values, nan=-1).round().astype(int)
                columns.append(np.array([*words, UNSEEN, None], object)[codes])
            else:
                columns.append(pd.array(values.round(), "Int64"))
        return pd.DataFrame(dict(zip(self.column_names(), columns, strict=True)))

    def column_names(self) -> tuple[str, ...]:
        return self.names or tuple(f"column_{place + 1}" for place in self.columns)

    def levels(self, binary: bool = False) -> tuple[int, ...]:
        """What a model must know of each column. `binary` tells what a benchmark's are."""
        if not self.kinds:
            return (BIT if binary else NUMBER,) * len(self.columns)
        pairs = zip(self.kinds, self.categories(), strict=True)
        return tuple(BIT if kind == "bit" else count for kind, count in pairs)

    def categories(self) -> list[int]:
        """For each column, how many it has; 0 for a bit or a number."""
        sizes = (
            len(own) * (kind == "category")
            for kind, own in zip(self.kinds, self.words, strict=True)
        )
        return list(sizes) or [0] * len(self.columns)

    def scaled(self, numbers: ArrayLike) -> NDArray[np.float32]:
        """The inverse of `unscaled`."""
        scaled = (np.asarray(numbers, np.float64) - np.array(self.shift)) / np.array(self.scale)
        return np.ascontiguousarray(scaled, dtype=np.float32)

    def unscaled(self, x: ArrayLike) -> NDArray[np.float64]:
        """The kept features of the model's rows, in their raw units; a category is its index."""
        return np.asarray(np.asarray(x, np.float64) * self.scale + self.shift)

    def _kinds_and_words(self) -> tuple[tuple[Kind, ...], tuple[tuple[str, ...], ...]]:
        real: tuple[Kind] = ("real",)
        return self.kinds or real * len(self.columns), self.words or ((),) * len(self.columns)

    def _check_shape(self, shape: tuple[int, ...]) -> None:
        if len(shape) != 2 or shape[1] != self.raw_features:
            raise ValueError(f"Expected rows of shape (n, {self.raw_features}), got {shape}.")

    def _columns_of(self, frame: Any) -> list[Any]:
        """By position only where the model or the frame has no names of its own."""
        names = [tidy(str(name)) for name in frame.columns]
        if not (lacking := [name for name in self.column_names() if names.count(name) != 1]):
            return [frame.iloc[:, names.index(name)] for name in self.column_names()]
        named = not all(re.fullmatch(r"column_\d+", name) for name in self.names)
        if named and any(isinstance(name, str) for name in frame.columns):
            raise ValueError(f"Expected one column called {lacking[0]!r}.")
        self._check_shape(frame.shape)
        return [frame.iloc[:, place] for place in self.columns]
