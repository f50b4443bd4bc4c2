"""Whether the best figure of a column is ahead of all the others by more than luck."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcbench.report.overview.gaps import MIN_SEEDS, gaps_to_the_best
from pcbench.report.statistics import LEVEL, Estimate

BySeed = dict[int, float]
RowScores = Callable[[int, int], NDArray[np.float64] | None]  # of a rival in a seed, if known


class Lead(NamedTuple):
    place: int | None  # among the rivals; None: a tie
    by_rows: bool  # whether the test covered the sample of test rows too, or the seeds alone


def lead(rivals: Sequence[BySeed], row_scores: RowScores, shares: bool) -> Lead | None:
    """Higher is better. None if there is nothing to test, or too few seeds to test it."""
    seeds = sorted(set.intersection(*map(set, rivals))) if len(rivals) > 1 else []
    if len(seeds) < MIN_SEEDS:
        return None
    means = [Estimate.of(own.values()).mean for own in rivals]
    best = means.index(max(means))
    others = [place for place in range(len(rivals)) if place != best]
    if scores := _by_rows(len(rivals), seeds, row_scores):
        gaps = gaps_to_the_best(scores, shares)
        return Lead(best if all(gaps[place].clear for place in others) else None, True)
    values = [[own[seed] for seed in seeds] for own in rivals]
    ahead = (_ahead(values[best], values[place], math.comb(len(rivals), 2)) for place in others)
    return Lead(best if all(ahead) else None, False)


def _by_rows(rivals: int, seeds: list[int], row_scores: RowScores) -> list[NDArray[np.float64]]:
    """Empty unless each cell has a score for each of the same rows."""
    scores = []
    for place in range(rivals):
        for seed in seeds:
            if (own := row_scores(place, seed)) is None:
                return []
            scores.append(own)
    return np.split(np.stack(scores), rivals) if len(set(map(len, scores))) == 1 else []


def _ahead(best: list[float], other: list[float], pairs: int) -> bool:
    """Student's paired test. An infinite distance is a failed attack, and shows nothing."""
    if not all(map(math.isfinite, best)):
        return False
    if -math.inf in other:
        return True
    gap = Estimate.of(a - b for a, b in zip(best, other, strict=True))
    return gap.mean > 0 and gap.p(pairs) < 1 - LEVEL
