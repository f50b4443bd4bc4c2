"""FGM and the rules around it, on a linear classifier, where the answers are known."""

import math
from functools import partial

import numpy as np
import pytest
import torch
from torch.testing import assert_close

from pcbench.attacks.art import fgm
from pcbench.attacks.norm_bounded import run_verified, stratified_sample
from pcbench.baselines.mlp import Mlp
from pcbench.data.dataset import Dataset, Split
from pcbench.data.preprocessing import Preprocessing
from pcbench.sweep.measure import accuracy_under_attack, clean_metrics

NORMAL = torch.tensor([3.0, -4.0])
WIDE = torch.tensor([[-9.0, -9.0], [9.0, 9.0]])


def linear(scale=1.0, bias=0.0):
    """Predicts class 1 where scale × NORMAL · x + bias > 0."""
    model = Mlp(2, classes=2, depth=0, width=2).eval().requires_grad_(False)
    model.layers[0].weight.copy_(torch.stack([torch.zeros(2), scale * NORMAL]))
    model.layers[0].bias[1] = bias
    return model


def attack(model, x, y, eps=0.3, norm=2, samples=1000):
    split = Split(np.float32(x), np.int64(y))
    data = Dataset(split, split, split, Preprocessing.identity(2), WIDE.numpy(), False, ("a", "b"))
    search = partial(fgm, eps=eps, norm=norm)
    outcome = accuracy_under_attack(model, data, search, norm, samples, seed=0)
    return clean_metrics(model, split) | outcome.metrics, outcome


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
@pytest.mark.parametrize(("norm", "dual"), [(2, 5), (math.inf, 7)])
def test_fgm_fools_exactly_the_points_within_reach(norm, dual, scale):
    x = torch.randn(300, 2)
    y = (x @ NORMAL > 0).long()
    result = run_verified(partial(fgm, eps=0.3, norm=norm), linear(scale), x, y, WIDE, norm)
    within_reach = (x @ NORMAL).abs() / dual < 0.3
    assert 20 < within_reach.sum() < 280
    assert_close(result.distance, torch.where(within_reach, 0.3, torch.inf))
    assert not result.vanished.any()


def test_bounds_come_from_the_caller_and_may_pin_a_feature():
    bounds = torch.tensor([[-0.1, 0.0], [5.0, 0.0]])
    x, y = torch.tensor([[0.1, 0.0]]), torch.tensor([1])
    result = run_verified(partial(fgm, eps=1.0, norm=2), linear(), x, y, bounds, 2)
    assert result.x_adv.tolist() == [[pytest.approx(-0.1), 0]]
    assert result.distance.item() == pytest.approx(0.2)


@pytest.mark.parametrize("search", [lambda o, x, y, b: x, lambda o, x, y, b: x * torch.nan])
def test_a_search_that_finds_nothing_has_infinite_distance(search):
    result = run_verified(search, linear(), torch.tensor([[1.0, 0]]), torch.tensor([1]), WIDE, 2)
    assert result.distance.item() == math.inf


def test_metrics_count_failures_and_clean_mistakes():
    x = [[0.1, 0], [2, 0], [3, 0], [-1, 0]]  # fooled, safe, safe, wrong to begin with
    metrics, outcome = attack(linear(), x, [1, 1, 1, 1])
    assert outcome.samples["indices"].tolist() == [0, 1, 2]
    assert metrics["clean/accuracy"] == 0.75
    assert metrics["attacked/accuracy"] == pytest.approx(0.5)
    assert metrics["attack/success_rate"] == pytest.approx(1 / 3)
    assert metrics["distance/mean"] == pytest.approx(0.3)
    assert metrics["distance/median"] == math.inf
    assert not outcome.warnings


def test_a_constant_classifier_is_flagged():
    metrics, outcome = attack(linear(scale=0, bias=1), [[0, 0], [1, 1]], [1, 0])
    assert metrics["attack/success_rate"] == 0
    assert metrics["distance/mean"] == math.inf
    assert "gradient vanishes on 1 of 1" in outcome.warnings[0]


def test_a_classifier_that_is_always_wrong_is_not_attacked():
    metrics, outcome = attack(linear(), [[1, 0]], [0])
    assert metrics["attacked/accuracy"] == metrics["attack/samples"] == 0
    assert "none was attacked" in outcome.warnings[0]


@pytest.mark.parametrize("seed", range(5))
def test_samples_are_stratified(seed):
    y = np.random.default_rng(seed).permutation([0] * 60 + [1] * 30 + [2] * 10)
    indices = stratified_sample(y, 20, seed)
    assert len(set(indices)) == 20
    assert np.bincount(y[indices]).tolist() == [12, 6, 2]
    assert stratified_sample(y, 500, seed).tolist() == list(range(100))
