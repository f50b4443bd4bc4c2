"""The verdict's statistics, on simulated sweeps."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from pcbench.evaluation.sampling import rows_to_attack
from pcbench.report.overview import row_scores
from pcbench.report.overview.gaps import MIN_SEEDS, gaps_to_the_best
from pcbench.report.statistics import Estimate
from pcbench.results.kinds import Kinds
from tests.report.made_up import CLOSEST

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


def test_equal_modes_are_rarely_told_apart_when_each_seed_attacks_its_own_sample(monkeypatch):
    """The modes are equal under attack, but not on clean rows, so their samples differ too."""
    random, rows, trials = np.random.default_rng(0), 1000, 200
    monkeypatch.setattr(row_scores, "_outcomes", lambda contest, cell: cell.outcomes)

    def scores(ease, bar, seed):
        right = ease > bar
        sample = rows_to_attack(np.zeros(rows, int), right, 100, seed)
        cell = SimpleNamespace(joins=(), kinds=Kinds(CLOSEST), provenance={"test_rows": rows})
        cell.metrics = {"clean/accuracy": right.mean()}
        cell.outcomes = sample, (ease[sample] > 0) * 1.0
        return row_scores.row_scores(None, cell)

    wrongly = 0
    for trial in range(trials):
        ease = random.normal(size=rows) + 0.3 * random.normal(size=(2, 1, rows))
        ease = ease + 0.3 * random.normal(size=(2, 5, rows))
        modes = [
            np.stack([scores(own, bar, 5 * trial + seed) for seed, own in enumerate(seeds)])
            for seeds, bar in zip(ease, (-0.5, -1.5), strict=True)
        ]
        wrongly += any(gap.clear for gap in gaps_to_the_best(modes, shares=True))
    assert wrongly <= 0.05 * trials


def test_equal_values_have_no_spread():
    assert Estimate.of([23 / 52] * 5) == Estimate(23 / 52, 0, 5)
