"""Corruptions of any table. A seed draws the same numbers at every strength."""

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float32]


def with_noise(x: Values, sigma: float, seed: int) -> Values:
    return x + np.float32(sigma) * np.random.default_rng(seed).standard_normal(x.shape, np.float32)


def with_gaps(x: Values, share: float, seed: int) -> Values:
    hidden = np.random.default_rng(seed).random(x.shape, np.float32) < share
    return np.where(hidden, np.float32(np.nan), x)
