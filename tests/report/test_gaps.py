"""The verdict's statistics, on simulated sweeps."""

import numpy as np
import pytest
from scipy import stats

from pcbench.report.overview.gaps import MIN_SEEDS, gaps_to_the_best

# Test rows; and the spread of a mode on a row, of a seed, and of a seed on a row.
WORLDS = {
    "deterministic models": (50, 0.5, 0, 0),
    "seeds matter most": (200, 0.3, 0.3, 0.3),
    "both matter": (1000, 0.3, 0.1, 0.3),
    "only noise": (200, 0, 0, 0.5),
}


def told_apart(modes, seeds, world, trials, lead=0.0):
    """How often any mode is called behind; and how often the first is called the most robust."""
    random, (rows, by_row, by_seed, by_both) = np.random.default_rng(0), world
    outcomes = []
    for _ in range(trials):
        ease = random.normal(size=rows) + by_row * random.normal(size=(modes, 1, rows))
        ease = ease + by_seed * random.normal(size=(modes, seeds, 1))
        ease += by_both * random.normal(size=ease.shape)
        ease[0] += lead
        clear = [gap.clear for gap in gaps_to_the_best(list((ease > 0) * 1.0), shares=True)]
        outcomes.append((any(clear), all(clear[1:])))
    return np.mean(outcomes, 0)


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize(("modes", "seeds"), [(2, MIN_SEEDS), (6, MIN_SEEDS), (6, 5)])
def test_equal_modes_are_rarely_told_apart(world, modes, seeds):
    trials = 300
    wrongly, _ = told_apart(modes, seeds, WORLDS[world], trials)
    assert wrongly <= stats.binom.ppf(0.99, trials, 0.05) / trials


@pytest.mark.parametrize(("modes", "seeds"), [(2, 3), (6, 5)])
def test_a_clear_lead_is_found(modes, seeds):
    _, found = told_apart(modes, seeds, (200, 0.3, 0.05, 0.3), 100, lead=0.8)
    assert found >= 0.9


@pytest.mark.parametrize("rows", [6, 50, 5000])
def test_models_without_a_spread_over_seeds_need_as_many_rows_as_the_sign_test(rows):
    def clear(differing):
        ahead = np.tile(np.arange(rows) < differing, (5, 1)) * 1.0
        return gaps_to_the_best([ahead, 0 * ahead], shares=True)[1].clear

    assert not any(map(clear, range(6)))  # 2 / 2**5 > 0.05
    assert clear(7) or rows < 7
