"""Whether one mode's lead over another is more than the luck of the seeds and of the test rows.

Seeds and rows are crossed, since every seed meets the same test split. So the variance of a mean
has a part for each, which a two-way analysis of variance separates.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from pcbench.report.statistics import LEVEL

MIN_SEEDS = 3  # two that happen to agree would hide how much the seeds differ

Scores = NDArray[np.float64]  # (seeds, test rows)


class Gap(NamedTuple):
    mean: float
    margin: float

    @property
    def clear(self) -> bool:
        return self.mean > self.margin


def gaps_to_the_best(scores: list[Scores], shares: bool) -> list[Gap]:
    """How far each mode's mean is behind the highest. `shares`: a row counts 0 or 1.

    The best is picked after the fact, so the intervals hold for all pairs at once (Bonferroni).
    """
    best = max(scores, key=lambda own: own.mean())
    pairs = math.comb(len(scores), 2)
    if best.mean() == -math.inf:
        return [Gap(0, 0)] * len(scores)
    # One impossible row settles a mean log-likelihood, whatever the other rows say.
    return [
        Gap(math.inf, 0) if own.mean() == -math.inf else _gap(best - own, pairs, shares)
        for own in scores
    ]


def _gap(differences: Scores, pairs: int, shares: bool) -> Gap:
    seeds, rows = differences.shape
    mean = float(differences.mean())
    if rows < 2:
        return Gap(mean, math.inf)
    by_seed, by_row = differences.mean(1), differences.mean(0)
    residuals = differences - by_seed[:, None] - by_row + mean
    # The means by seed and those by row both contain this variance, and it must count once.
    noise = float((residuals**2).sum()) / ((seeds - 1) * (rows - 1) * seeds * rows)
    of_seeds = float(by_seed.var(ddof=1)) / seeds
    # About zero, as in McNemar's test: a few rows that all agree are not yet certain.
    of_rows = max(float((by_row**2).mean()) / rows - noise, 0)

    # Each part has its own quantile. Pooled degrees of freedom are too bold for a few seeds.
    few, many = special.stdtrit([seeds - 1, rows - 1], (1 - LEVEL) / (2 * pairs)) ** 2
    margin = math.sqrt(max(few * of_seeds, many * noise) + many * of_rows)
    return Gap(mean, margin + shares / rows)  # the correction for continuity
