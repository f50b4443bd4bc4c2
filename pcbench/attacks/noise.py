"""Corruptions of any table. A seed draws the same numbers at every strength."""

import numpy as np
from numpy.typing import NDArray

from pcbench.data.dataset import Dataset

Values = NDArray[np.float32]


def with_noise(x: Values, sigma: float, seed: int, data: Dataset) -> Values:
    """In the threat's units, on the numbers that it exposes. Whole ones stay whole."""
    movable = np.equal(data.levels, 0)
    movable[list(data.fixed)] = False
    shift = np.float32(sigma) * np.random.default_rng(seed).standard_normal(x.shape, np.float32)
    shift *= movable * np.array(data.units or 1, np.float32)
    whole, scale = np.equal(data.kinds, "whole"), np.array(data.preprocessing.scale, np.float32)
    return x + np.where(whole, np.round(shift * scale) / scale, shift)


def with_gaps(x: Values, share: float, seed: int, data: Dataset) -> Values:
    hidden = np.random.default_rng(seed).random(x.shape, np.float32) < share
    hidden[:, list(data.fixed)] = False
    return np.where(hidden, np.float32(np.nan), x)
