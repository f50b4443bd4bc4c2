"""What an accelerator needs, as far as a CPU can show it. `test_gpu.py` runs on a real one.

Tensors on torch's "meta" device have no values, so any attempt to read one back raises.
"""

from functools import partial

import pytest
import torch
from torch.testing import assert_close

import pcbench
from pcbench.attacks import hamming
from pcbench.attacks.min_norm import min_norm
from pcbench.attacks.norm_bounded import Attack, run_verified
from pcbench.attacks.pgd import pgd
from pcbench.attacks.projected import ProjectedDescent, lead, likelihood
from pcbench.attacks.threat import Anchors, Threat
from pcbench.baselines.cnn import ReferenceCnn
from pcbench.baselines.mlp import Mlp
from pcbench.circuits.em import ExpectationMaximisation
from pcbench.models.density import Density
from pcbench.proofs import certificate
from pcbench.proofs.exact import exact
from pcbench.training import modes
from tests.support.circuits import (
    DENSITIES,
    SEEDS,
    all_states,
    random_cnet,
    random_convolutional,
    random_hclt,
    random_made,
    random_rat,
    random_selective,
    with_missing,
)

SCHEDULE = modes.Schedule(None, 8, 0, 1, 1)
CLASSIFIERS = [
    partial(random_rat, 1, variables=16, classes=3, gaussian=True),
    partial(random_convolutional, 1, variables=16, gaussian=True),
    partial(random_made, 0, variables=16, gaussian=True),
    partial(Mlp, 16, 3, 2, 5),
    partial(ReferenceCnn, (4, 4), 3, 0.5),
]


def on_meta(model, x):
    return model.to("meta"), x.to("meta"), torch.zeros(len(x), dtype=torch.long, device="meta")


def step(mode, optimizer, batch):
    optimizer.step(lambda: mode._summed_loss("loss", batch).backward())


def test_reading_back_is_noticed():
    model, x, _ = on_meta(random_rat(0, variables=4), all_states(4).float())
    with pytest.raises(RuntimeError, match="meta"):
        model.log_prob(x)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("family", DENSITIES)
def test_steps_on_bits_read_nothing_back(family, missing):
    model = family(1, variables=6)
    rows = with_missing(model.sample(8), missing * model.marginalises)
    searchable = family in (random_cnet, random_selective) and not missing
    with model.vetted(rows):
        model, x, y = on_meta(model.requires_grad_().train(), rows)
        mode = modes.Regularized(model, SCHEDULE, exact if searchable else hamming.greedy, 3, 1)
        if model.marginalises:
            step(mode, ExpectationMaximisation(model, 0.1), (x, y))
        step(mode, torch.optim.Adam(model.parameters()), (x, y))
        assert all(parameter.grad.is_meta for parameter in model.parameters())
        assert hamming.greedy(model, x, 2).shape == rows.shape
        assert hamming.mislead(model, x, 2, y).shape == rows.shape
        drawn = hamming.worst_random_neighbour(model, x, 2, 5, torch.Generator())
        assert drawn.shape == rows.shape


@pytest.mark.parametrize("family", [random_rat, random_hclt, random_convolutional])
def test_frank_wolfe_steps_read_nothing_back(family):
    model = family(1, variables=6)
    rows = model.sample(8)
    with model.vetted(rows):
        model, x, row = on_meta(model, rows)
        best = certificate._Best(model, None, x.clone(), model.log_prob(x))
        bound, _ = certificate._frank_wolfe(best, 2, 3, row, x, x > 0, row + 3, x)
    assert bound.shape == (8,)


@pytest.mark.parametrize("make", CLASSIFIERS)
def test_steps_on_classifiers_read_nothing_back(make):
    model, rows = make().requires_grad_(), torch.randn(8, 16)
    with model.vetted(rows):
        model, x, y = on_meta(model.train(), rows)
        trained = [modes.Adversarial(model, SCHEDULE, 0.1, ProjectedDescent(lead, 2, 2), 0.3)]
        if isinstance(model, Density):
            trained.append(modes.Hybrid(model, SCHEDULE, 0, 0.5))
            trained.append(modes.Robust(model, SCHEDULE, ProjectedDescent(likelihood, 2, 2), 0.3))
        for mode in trained:
            step(mode.to("meta"), torch.optim.Adam(model.parameters()), (x, y))
        threat = Threat(2, x[:2], Anchors(model, rows))
        attack = Attack(partial(min_norm, steps=3), 8, minimises=True)
        assert run_verified(attack, model, x, y, threat).distance.shape == (8,)
        runs = partial(pgd, eps=1, steps=5, rivals=9, from_boundary=False)
        assert run_verified(Attack(runs, 8, False), model, x, y, threat).distance.shape == (8,)


@pytest.mark.parametrize("seed", SEEDS)
def test_cutset_networks_answer_alike_from_all_pairs(seed, monkeypatch):
    model = random_cnet(seed).double()
    x = all_states(model.variables)
    holes = with_missing(x)

    def answers():
        scores = [query(rows) for query in (model, model.flip_log_ratios) for rows in (x, holes)]
        return *scores, model.expectation(holes), model(model.worst_points(x, 3))

    expected, pairs = answers(), model._pairs
    monkeypatch.setattr(model, "_pairs", lambda wanted: pairs(torch.ones_like(wanted)))
    assert_close(answers(), expected)


@pytest.mark.parametrize("family", DENSITIES)
def test_autocast_and_fast_products_change_no_likelihood(family):
    model = family(1, variables=200)
    x = model.sample(200)

    def answers():
        bound = model.marginalises and pcbench.worst_case(model, x[:3], 2, branchings=1).bound
        return model(x), model.flip_log_ratios(x), hamming.greedy(model, x, 2), bound

    expected = answers()
    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast("cpu"):
            assert_close(answers(), expected, rtol=0, atol=0)
            assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")
