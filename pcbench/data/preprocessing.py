"""The columns' names, kinds and scaling, decided on training rows and stored with the model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import pandas as pd

Kind = Literal["real", "whole", "bit", "category"]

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

    @classmethod
    def identity(cls, features: int) -> "Preprocessing":
        return cls(features, tuple(range(features)), (0.0,) * features, (1.0,) * features)

    @classmethod
    def per_feature(cls, train: NDArray[np.float64]) -> "Preprocessing":
        """For tables: drop constant features and standardise each of the others."""
        mean, deviation = train.mean(0), train.std(0)
        (kept,) = np.nonzero(deviation > NEAR_ZERO_SPREAD * np.abs(mean))
        values = (tuple(array.tolist()) for array in (kept, mean[kept], deviation[kept]))
        return cls(train.shape[1], *values)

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
        """Raw rows (n, raw_features) as the model sees them."""
        rows = np.asarray(raw, dtype=np.float64)
        if rows.ndim != 2 or rows.shape[1] != self.raw_features:
            raise ValueError(f"Expected rows of shape (n, {self.raw_features}), got {rows.shape}.")
        scaled = (rows[:, self.columns] - np.array(self.shift)) / np.array(self.scale)
        return np.ascontiguousarray(scaled, dtype=np.float32)

    def inverse_transform(self, x: ArrayLike) -> "pd.DataFrame":
        """The model's rows in the table's own columns, units and words."""
        import pandas as pd

        raw, count = self.unscaled(x), len(self.columns)
        about = zip(self.kinds or ["real"] * count, self.words or [()] * count, strict=True)
        columns: list[Any] = []
        for values, (kind, words), scale in zip(raw.T, about, self.scale, strict=True):
            if kind == "real":  # without the digits that float32 has made up
                columns.append(values.round(6 - int(np.ceil(np.log10(scale)))) + 0.0)
            elif words:
                codes = np.nan_to_num(values, nan=-1).round().astype(int)
                columns.append(pd.array(np.array([*words, UNSEEN, None])[codes], "str"))
            else:
                columns.append(pd.array(values.round(), "Int64"))
        return pd.DataFrame(dict(zip(self.column_names(), columns, strict=True)))

    def column_names(self) -> tuple[str, ...]:
        return self.names or tuple(f"column_{place + 1}" for place in self.columns)

    def categories(self) -> list[int]:
        """For each column, how many it has; 0 for a bit or a number."""
        sizes = (
            len(own) * (kind == "category")
            for kind, own in zip(self.kinds, self.words, strict=True)
        )
        return list(sizes) or [0] * len(self.columns)

    def unscaled(self, x: ArrayLike) -> NDArray[np.float64]:
        """The kept features of the model's rows, in their raw units."""
        return np.asarray(np.asarray(x, np.float64) * self.scale + self.shift)
