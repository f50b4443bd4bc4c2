"""Means with 95% intervals, and paired t-tests."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import special

LEVEL = 0.95


@dataclass(frozen=True)
class Estimate:
    """A mean of independent values. What too few of them leave undefined is NaN."""

    mean: float
    deviation: float
    count: int

    @classmethod
    def of(cls, values: Iterable[float]) -> "Estimate":
        numbers = list(map(float, values))  # NumPy is slow on the few values of a sweep's seeds
        count = len(numbers)
        if not all(map(math.isfinite, numbers)):  # an infinite mean has no interval
            return cls(sum(numbers), math.nan, count)
        mean = math.fsum(numbers) / count if count else math.nan
        mean = numbers[0] if len(set(numbers)) == 1 else mean  # rounding would give them a spread
        squares = math.fsum((number - mean) ** 2 for number in numbers)
        return cls(mean, math.sqrt(squares / (count - 1)) if count > 1 else math.nan, count)

    @property
    def margin(self) -> float:
        """Half the width of Student's interval."""
        if self.count < 2:
            return math.nan
        quantile = special.stdtrit(self.count - 1, (1 + LEVEL) / 2)
        return float(quantile * self.deviation / math.sqrt(self.count))

    @property
    def interval(self) -> tuple[float, float]:
        return self.mean - self.margin, self.mean + self.margin

    @property
    def t(self) -> float:
        """Against a mean of zero: on differences, this is the paired test."""
        return self.mean * math.sqrt(self.count) / self.deviation if self.deviation else math.nan

    def p(self, tests: int = 1) -> float:
        """Two-sided, with Bonferroni's correction for that many tests."""
        return float(np.minimum(1, tests * 2 * special.stdtr(self.count - 1, -abs(self.t))))


def wilson(share: float, rows: float) -> tuple[float, float]:
    """The interval of a share of independent rows, such as an accuracy."""
    z = special.ndtri((1 + LEVEL) / 2)
    centre = share + z**2 / (2 * rows)
    margin = z * math.sqrt(share * (1 - share) / rows + (z / (2 * rows)) ** 2)
    low, high = ((centre + sign * margin) / (1 + z**2 / rows) for sign in (-1, 1))
    return float(min(low, share)), float(max(high, share))
