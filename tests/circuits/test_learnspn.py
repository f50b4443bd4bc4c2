"""LearnSPN finds the structure that made the rows."""

import itertools

import numpy as np
import pytest
from scipy.stats import norm

import pcbench
from pcbench.circuits.learnspn import Limits, learn_spn
from pcbench.data.preprocessing import BIT, NUMBER
from pcbench.graph import Bernoulli, Product
from tests.support.graphs import scope_of

LIMITS = Limits(min_rows=30, threshold=12.0, smoothing=1.0)
WORDS = np.array([[0.8, 0.15, 0.05], [0.05, 0.15, 0.8]])


def two_blocks(rows, seed):
    """The even columns are noisy copies of one hidden bit, and the odd ones of another."""
    random = np.random.default_rng(seed)
    x = np.tile(random.random((rows, 2)) < 0.5, 4) ^ (random.random((rows, 8)) < 0.1)
    ones = np.stack([x[:, first::2].sum(1) for first in (0, 1)])
    each = 0.9**ones * 0.1 ** (4 - ones) + 0.1**ones * 0.9 ** (4 - ones)
    return x.astype(np.float32), np.log(each / 2).sum(0)


def mixed(rows, seed):
    """A number, a word and a bit, which are independent given a hidden bit."""
    random = np.random.default_rng(seed)
    side = random.integers(2, size=rows)
    number = random.normal(1.8 * side - 0.9, 0.4)
    word = (random.random((rows, 1)) > WORDS[side].cumsum(1)[:, :2]).sum(1)
    bit = side ^ (random.random(rows) < 0.1)
    both = (
        norm.pdf(number, 1.8 * own - 0.9, 0.4) * WORDS[own, word] * np.where(bit == own, 0.9, 0.1)
        for own in (0, 1)
    )
    return np.stack([number, word, bit], 1).astype(np.float32), np.log(sum(both) / 2)


def test_independent_columns_are_parted():
    root = learn_spn(two_blocks(2000, 0)[0], [BIT] * 8, LIMITS, seed=0)
    assert isinstance(root, Product)
    assert set(map(scope_of, root.children)) == {frozenset(range(own, 8, 2)) for own in (0, 1)}


@pytest.mark.parametrize("gaps", [0.0, 0.1])
@pytest.mark.parametrize(("make", "levels"), [(two_blocks, [BIT] * 8), (mixed, [NUMBER, 3, BIT])])
def test_it_comes_close_to_the_true_likelihood(make, levels, gaps):
    (x, _), (test, truth) = make(3000, 0), make(3000, 1)
    x[np.random.default_rng(2).random(x.shape) < gaps] = np.nan
    model = pcbench.convert(learn_spn(x, levels, LIMITS, seed=0))
    assert -0.01 < truth.mean() - model.log_prob(test).mean().item() < 0.08


def test_few_rows_give_smoothed_frequencies():
    x = np.array([[1, 0], [1, 0], [1, 1]], np.float32)
    leaves = learn_spn(x, [BIT] * 2, LIMITS, seed=0).children
    assert all(isinstance(own, Bernoulli) for own in leaves)
    assert [own.p for own in leaves] == pytest.approx([(3 + 3.5 / 4) / 4, (1 + 1.5 / 4) / 4])


@pytest.mark.parametrize("levels", [[BIT] * 3, [3, BIT, 4], [BIT], [3]])
@pytest.mark.parametrize("fill", ["no rows", "constant", "missing", "equal columns"])
def test_any_table_gives_a_distribution(levels, fill):
    x = np.zeros((0 if fill == "no rows" else 100, len(levels)), np.float32)
    x[::2] = fill == "equal columns"
    x[:, 0] = np.nan if fill == "missing" else x[:, 0]
    model = pcbench.convert(learn_spn(x, levels, LIMITS, seed=0))
    scores = model.log_prob(list(itertools.product(*(range(max(2, own)) for own in levels))))
    assert scores.isfinite().all()
    assert scores.exp().sum().item() == pytest.approx(1, abs=1e-5)
