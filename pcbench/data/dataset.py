"""A dataset as the models see it: split and preprocessed."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pcbench.data.preprocessing import Kind, Preprocessing

if TYPE_CHECKING:
    from torch import Tensor

TRAIN_PERCENT = 70  # the rest is halved between validation and test


@dataclass(frozen=True)
class Split:
    x: NDArray[np.float32]  # (n, variables)
    y: NDArray[np.int64] | None = None  # (n,) class indices

    def tensors(self) -> tuple[Tensor, Tensor | None]:
        import torch  # planning loads data, and must not wait for torch

        return torch.from_numpy(self.x), None if self.y is None else torch.from_numpy(self.y)


@dataclass(frozen=True)
class Dataset:
    train: Split
    valid: Split
    test: Split
    preprocessing: Preprocessing
    bounds: NDArray[np.float32]  # (2, variables): the range that an attack must stay within
    binary: bool  # whether every column is a bit
    class_names: tuple[str, ...] = ()
    image_shape: tuple[int, int] | None = None
    # A cell's threat fills these in: the columns that it protects, and what a distance of 1 is.
    fixed: tuple[int, ...] = ()
    units: tuple[float, ...] = ()

    @property
    def variables(self) -> int:
        return int(self.train.x.shape[1])

    @property
    def kinds(self) -> tuple[Kind, ...]:
        return self.preprocessing.kinds or ("bit" if self.binary else "real",) * self.variables

    @property
    def levels(self) -> tuple[int, ...]:
        return self.preprocessing.levels(self.binary)

    @property
    def mixed(self) -> bool:
        """Whether it is neither all bits nor all numbers."""
        return any(self.levels) and not self.binary

    def exposed(self, discrete: bool) -> bool:
        """Whether an attacker has a bit or a category to change; or else a number to move."""
        fixed = set(self.fixed)
        return any(bool(own) == discrete for i, own in enumerate(self.levels) if i not in fixed)

    @property
    def classes(self) -> int:
        return max(1, len(self.class_names))

    @cached_property
    def complete(self) -> bool:
        return self.complete_for_training and not np.isnan(self.test.x).any()

    @cached_property
    def complete_for_training(self) -> bool:
        return not any(np.isnan(split.x).any() for split in (self.train, self.valid))

    def training_bounds(self) -> NDArray[np.float32]:
        """Like `bounds`, but from the training rows alone."""
        return column_bounds(self.train.x, self.preprocessing, self.image_shape is not None)

    def of_class(self, label: int) -> Dataset:
        splits = (self.train, self.valid, self.test)
        train, valid, test = (Split(split.x[split.y == label]) for split in splits)
        return replace(self, train=train, valid=valid, test=test, class_names=())

    def sizes(self) -> dict[str, int | list[int]]:
        splits = {"train": self.train, "valid": self.valid, "test": self.test}
        labels = [split.y for split in splits.values() if split.y is not None]
        return {
            **{f"{name}_rows": len(split.x) for name, split in splits.items()},
            "features": self.variables,
            "binary": self.binary,
            "gaps": not self.complete,
            "named_columns": bool(self.preprocessing.names),
            "class_rows": np.bincount(np.concatenate(labels)).tolist() if labels else [],
            "valid_class_rows": np.bincount(labels[1]).tolist() if labels else [],
            "test_class_rows": np.bincount(labels[-1]).tolist() if labels else [],
            "image_shape": list(self.image_shape or ()),
        }

    def unlabelled(self) -> Dataset:
        train, valid, test = (Split(split.x) for split in (self.train, self.valid, self.test))
        return replace(self, train=train, valid=valid, test=test, class_names=())

    @cached_property
    def training_checksum(self) -> str:
        """SHA-256 of everything that training can see. Test rows and bounds are not among it."""
        about = (self.preprocessing, self.binary, self.class_names, self.image_shape)
        return _sha256(repr(about), self.train.x, self.train.y, self.valid.x, self.valid.y)

    @cached_property
    def checksum(self) -> str:
        """SHA-256 of everything that training and attacks can see."""
        return _sha256(self.training_checksum, self.bounds, self.test.x, self.test.y)


def _sha256(text: str, *arrays: NDArray[np.generic] | None) -> str:
    digest = hashlib.sha256(text.encode())
    for array in arrays:
        if array is not None:
            digest.update(repr(array.shape).encode() + array.tobytes())
    return digest.hexdigest()


def value_range(x: NDArray[np.float32], shared: bool) -> NDArray[np.float32]:
    """(2, variables): each variable's least and greatest value, or those of all together."""
    axis = None if shared else 0
    ends = np.reshape([np.nanmin(x, axis), np.nanmax(x, axis)], (2, -1))
    return np.broadcast_to(ends, (2, x.shape[1])).copy()


def column_bounds(
    x: NDArray[np.float32], preprocessing: Preprocessing, shared: bool
) -> NDArray[np.float32]:
    """Like `value_range`, but a bit or a category may take any of its values, also the unseen."""
    bounds = value_range(x, shared)
    for place, kind in enumerate(preprocessing.kinds):
        if kind in ("bit", "category"):
            bounds[:, place] = 0, 1 if kind == "bit" else len(preprocessing.words[place])
    return bounds


def split_indices(rows: int, seed: int) -> list[NDArray[np.int64]]:
    """A random 70/15/15 split into training, validation and test rows, as in the thesis."""
    train = rows * TRAIN_PERCENT // 100
    # RandomState's stream is frozen, so the split outlives NumPy releases.
    order = np.random.RandomState(seed).permutation(rows)
    return np.split(order, [train, train + (rows - train) // 2])


def binary_dataset(train: Split, valid: Split, test: Split) -> Dataset:
    variables = train.x.shape[1]
    bounds = np.outer([0, 1], np.ones(variables)).astype(np.float32)
    return Dataset(train, valid, test, Preprocessing.identity(variables), bounds, binary=True)


def labelled_dataset(
    raw: NDArray[np.float64],
    labels: ArrayLike,
    split_seed: int,
    fit_preprocessing: Callable[[NDArray[np.float64]], Preprocessing],
    levels: tuple[float, float] | None = None,
    binary: bool = False,
) -> Dataset:
    """Split rows at random, and scale them by the training rows alone.

    Bounds are `levels`, or else each feature's range over the whole dataset: narrower ones
    would make an attack move a test row before it even starts.
    """
    names, y = np.unique(labels, return_inverse=True)
    indices = split_indices(len(raw), split_seed)
    preprocessing = fit_preprocessing(raw[indices[0]])
    train, valid, test = (Split(preprocessing.transform(raw[rows]), y[rows]) for rows in indices)
    if levels is None:
        extremes = np.stack([raw.min(0), raw.max(0)])
    else:
        extremes = np.outer(levels, np.ones(raw.shape[1]))
    bounds = preprocessing.transform(extremes)
    return Dataset(train, valid, test, preprocessing, bounds, binary, tuple(map(str, names)))
