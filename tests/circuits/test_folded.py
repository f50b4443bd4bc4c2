"""The shorter pass over complete rows of bits agrees with plain recursion."""

import numpy as np
import pytest
import torch

import pcbench
from pcbench.circuits.graphs import folded
from pcbench.data.preprocessing import BIT
from pcbench.graph import Bernoulli, Product
from tests.support.circuits import all_states
from tests.support.graphs import Maker, probability

KINDS = [{"rough": 0.2}, {"cuts": 1.0, "holes": 0.1}, {"cuts": 0.4, "holes": 0.2, "rough": 0.2}]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(6))
def test_it_gives_the_likelihood_also_after_a_change(seed, kind, monkeypatch):
    if seed % 3 == 0:  # so that products are stored
        monkeypatch.setattr(folded, "SHARED_FACTORS", 1)
        monkeypatch.setattr(folded, "OWN_FACTORS", 2)
    roots, x = Maker(seed, [BIT] * 7, **kind).roots(1 + seed % 2), all_states(7, torch.float32)
    model = pcbench.convert(roots)
    expected = np.stack([probability(root, x) for root in roots], 1) / len(roots)
    np.testing.assert_allclose(model(x).exp(), expected, rtol=1e-4)
    assert "_folded" in vars(model)
    for parameter in model.parameters():
        parameter.add_(torch.randn_like(parameter))
        torch.testing.assert_close(model(x), model(x.clone().requires_grad_()).detach())


def test_many_likely_bits_keep_their_digits():
    model = pcbench.convert(Product(Bernoulli(variable, 0.9999) for variable in range(2000)))
    score = model.log_prob(torch.ones(1, 2000)).item()
    assert score == pytest.approx(2000 * np.log(0.9999), abs=2e-4)
