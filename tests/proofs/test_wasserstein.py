"""A budget that holds on average, against the linear programme over all points."""

import numpy as np
import pytest
import torch
from scipy.optimize import linprog

import pcbench
from pcbench.attacks.adversaries import sharing
from pcbench.data.preprocessing import BIT, NUMBER
from pcbench.graph import Bernoulli, Indicator, Product
from pcbench.proofs.wasserstein import least_mean
from tests.support import circuits
from tests.support.mixed import mixed_rat
from tests.support.proofs import EDGE, neighbourhood, rules_for

ROWS = 6


def worst_mean(model, x, rules, h, eps, points=0):
    """Each row's mass may be spread over the points around it in any way."""
    grids, changes, shifts = zip(*(neighbourhood(row, rules, points) for row in x), strict=True)
    row = torch.arange(len(x)).repeat_interleave(torch.tensor(list(map(len, grids))))
    costs = torch.stack([torch.cat(changes), torch.cat(shifts).norm(dim=1)]) / len(x)
    whole = (row == torch.arange(len(x))[:, None]).double()
    scores = model.log_prob(torch.cat(grids)) / len(x)
    return linprog(scores.numpy(), costs.numpy(), [h, eps], whole.numpy(), np.ones(len(x))).fun


def bounds_for(model):
    return torch.tensor([[-EDGE], [EDGE]]).expand(2, model.variables)


@pytest.mark.parametrize("h", [0, 1, 2])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", circuits.FAMILIES)
def test_on_bits_the_bound_and_the_search_enclose_the_worst_distribution(family, seed, h):
    model = family(seed, 6).double()
    x, rules = model.sample(ROWS), rules_for(model, fixed=[1][: seed % 2])
    truth = worst_mean(model, x, rules, h, 0)
    bound = least_mean(model, x, rules, bounds_for(model), h, 0, 2, steps=16)
    assert bound <= truth + 1e-7
    if model.worst_case_by == "exact search":
        assert bound == pytest.approx(truth, abs=0.01)
    if not seed % 2:
        points = sharing(h, None, 1, reach=3)(model, x, 0, None)
        assert (points != x).sum() <= h * ROWS
        even = sharing(h, None, 1, reach=1)(model, x, 0, None)
        assert truth - 1e-7 <= model.log_prob(points).mean() <= model.log_prob(even).mean() + 1e-7


@pytest.mark.parametrize("levels", [[NUMBER, NUMBER], [3, NUMBER, BIT]])
@pytest.mark.parametrize("seed", range(3))
def test_the_bound_holds_where_distance_has_a_price(seed, levels):
    model = mixed_rat(seed, levels) if any(levels) else circuits.random_rat(seed, 2, gaussian=True)
    model, h = model.double(), int(any(levels))
    x, rules = model.sample(ROWS).clamp(-EDGE, EDGE), rules_for(model)
    truth, clean = worst_mean(model, x, rules, h, 0.3, points=25), model.log_prob(x).mean()
    bound = least_mean(model, x, rules, bounds_for(model), h, 0.3, 2, steps=4)
    assert clean - 6 * (clean - truth) <= bound <= truth + 1e-7


def test_a_hole_counts_unless_fixed_bits_keep_it_out_of_reach():
    model = pcbench.convert(Product([Indicator(0, 0), Bernoulli(1, 0.2)])).double()

    def bound(*fixed):
        x, rules = torch.zeros(1, 2).double(), rules_for(model, fixed=fixed)
        return least_mean(model, x, rules, bounds_for(model), 1, 0, 2, steps=1)

    assert bound() == bound(1) == -np.inf
    assert bound(0) == pytest.approx(np.log(0.2), abs=1e-3)
