"""Contaminated weights, against the models that they stand for."""

import copy
import itertools

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import pcbench
from pcbench.circuits.graphs.levels import Levels
from pcbench.circuits.sums import SumWeights
from pcbench.graph import Bernoulli, Product, Sum
from pcbench.proofs.credal import Taint, contamination, tainted
from tests.support import circuits
from tests.support.mixed import mixed_cnet


def contaminated(model, share):
    """Each sum's weights move towards one child, picked at random."""
    model = copy.deepcopy(model)
    for layer in model.modules():
        if isinstance(layer, SumWeights):
            weights = layer()
            picked = (torch.rand_like(weights) * (weights > 0)).argmax(-1, keepdim=True)
            corner = torch.zeros_like(weights).scatter(-1, picked, 1)
            layer.logits.copy_(weights.lerp(corner, share).clamp_min(1e-300).log())
        elif isinstance(layer, Levels):
            corner = torch.rand_like(layer.logits) ** 50
            weights = layer.terms()[0].exp().lerp(corner / layer._totals(corner), share)
            layer.logits.copy_(weights.log())
    return model


def on_categories(seed, variables):
    return mixed_cnet(seed, [3, 2, -1])


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("family", [*circuits.FAMILIES, on_categories])
def test_no_contaminated_model_leaves_the_range(family, seed):
    model = family(seed, 6).double()
    x = model.sample(12)

    def ends(share):
        shares = x.new_full((len(x),), share)
        return [tainted(model, x, Taint(shares, own)).T for own in (torch.amin, torch.amax)]

    assert_close(ends(0), [model(x)] * 2)
    least, most = ends(0.2)
    for _ in range(8):
        logits = contaminated(model, 0.2)(x)
        assert ((least - 1e-9 <= logits) & (logits <= most + 1e-9)).all()


def test_it_is_exact_on_a_tree_for_each_class():
    random, x = np.random.default_rng(0), circuits.all_states(2).float()
    p, w = random.uniform(0.1, 0.9, (2, 2, 2)), np.array([0.3, 0.6])

    def model(weights):
        parts = [[Product(map(Bernoulli, (0, 1), unit)) for unit in own] for own in p]
        return pcbench.convert([Sum(a, [b, 1 - b]) for a, b in zip(parts, weights, strict=True)])

    y = model(w)(x).argmax(1)

    def stands(row, share):
        corners = itertools.product((0, 1), repeat=3)
        return all(
            (
                model((1 - share) * w + share * np.array(own))(x[row, None])[0].exp()
                * ((1 - share) / 2 + share * torch.tensor([side, 1 - side]))
            ).argmax()
            == y[row]
            for side, *own in corners
        )

    for row, share in enumerate(contamination(model(w), x, y).tolist()):
        assert stands(row, share * 0.999)
        assert not stands(row, share * 1.01)
