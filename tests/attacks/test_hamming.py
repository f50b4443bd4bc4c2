import pytest
import torch
from scipy.stats import chisquare
from torch.testing import assert_close

from pcbench.attacks.hamming import greedy, random_flips, worst_random_neighbour
from tests.support.circuits import SEEDS, all_states, random_rat, with_missing


def neighbour_by_neighbour(model, x, h, y):
    """The robust paper's search."""
    moves = torch.cat([torch.zeros(1, x.shape[1]), torch.eye(x.shape[1])])
    for _ in range(h):
        scores = torch.stack([model.log_prob((x - move).abs(), y) for move in moves])
        x = (x - moves[scores.argmin(0)]).abs()
    return x


@pytest.mark.parametrize("h", [0, 1, 3, 6])
@pytest.mark.parametrize("seed", SEEDS)
def test_greedy_equals_scoring_each_neighbour(seed, h):
    model = random_rat(seed, variables=6).double()
    x = with_missing(all_states(6), 0.1)
    y = torch.randint(model.classes, (len(x),)) if seed % 2 else None
    found = greedy(model, x, h, y)
    assert_close(found, neighbour_by_neighbour(model, x, h, y), equal_nan=True)
    assert (found - x).abs().nansum(1).max() <= h


def test_greedy_leaves_a_training_model_as_it_was():
    model = random_rat(0, variables=4).train().requires_grad_()
    x = all_states(4, torch.float32)
    greedy(model, x, 2)
    assert model.training
    assert all(p.requires_grad and p.grad is None for p in model.parameters())
    assert_close(x, all_states(4, torch.float32))


@pytest.mark.parametrize("h", [0, 1, 2, 9])
def test_enough_random_neighbours_find_the_true_worst(h):
    model, x = random_rat(1, variables=4).double(), all_states(4)
    found = worst_random_neighbour(model, x, h, 300, torch.Generator().manual_seed(0))
    in_ball = torch.cdist(x, x, p=1) <= h
    worst = model.log_prob(x).where(in_ball, torch.inf).amin(1)
    assert_close(model.log_prob(found), worst)


def test_one_random_neighbour_never_raises_the_likelihood():
    model, x = random_rat(1, variables=7).double(), all_states(7)
    found = worst_random_neighbour(model, x, 2, 1, torch.Generator().manual_seed(0))
    assert (model.log_prob(found) <= model.log_prob(x) + 1e-12).all()
    assert (found != x).sum(1).max() == 2


def test_random_flips_are_uniform_on_the_ball():
    masks = random_flips(6000, 5, 2, torch.Generator().manual_seed(0))
    patterns, counts = masks.unique(dim=0, return_counts=True)
    assert sorted(patterns.sum(1).tolist()) == [1] * 5 + [2] * 10
    assert chisquare(counts).pvalue > 1e-3
