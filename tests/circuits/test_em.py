from functools import partial

import numpy as np
import pytest
import torch
from sklearn.mixture import GaussianMixture
from torch.testing import assert_close

from pcbench.circuits.em import ExpectationMaximisation
from pcbench.circuits.leaves import gaussian
from pcbench.circuits.rat import RatSpn
from tests.support.circuits import FAMILIES, SEEDS, random_rat, with_missing


def run_epoch(model, em, x, y=None, batches=1):
    model.train().requires_grad_()
    for rows in torch.arange(len(x)).tensor_split(batches):
        labels = None if y is None else y[rows]
        em.step(lambda rows=rows, y=labels: (-model.log_prob(x[rows], y).sum()).backward())
    return model.log_prob(x, y).mean().item()


@pytest.mark.parametrize("family", [*FAMILIES, partial(random_rat, gaussian=True)])
@pytest.mark.parametrize("seed", SEEDS)
def test_full_em_never_lowers_the_likelihood(seed, family):
    model = family(seed).double()
    x = family(seed + 100, model.variables).double().sample(90)
    x[:, 0] = 1  # a constant column drives the leaves against their limits
    x = with_missing(x, 0.2 * (seed % 2))
    y = torch.randint(model.classes, (90,)) if seed % 3 else None
    em = ExpectationMaximisation(model, lr=1, batches_per_update=4)
    scores = [model.log_prob(x, y).mean().item()]
    scores += [run_epoch(model, em, x, y, batches=4) for _ in range(15)]
    assert np.diff(scores).min() > -1e-9
    assert scores[-1] > scores[0] + 0.1


def test_one_step_fits_independent_bits_and_the_prior_in_closed_form():
    model = RatSpn(3, [(0, 1), (2,)], depth=1, leaves=1, sums=1, classes=2).double()
    x = with_missing(torch.rand(50, 3).round().double(), 0.2)
    y = (torch.arange(50) < 10).long()
    run_epoch(model, ExpectationMaximisation(model, lr=1, pseudocount=2), x, y)
    unknown = torch.full((1, 3), torch.nan)
    assert_close(model.expectation(unknown)[0], (x.nansum(0) + 1) / ((~x.isnan()).sum(0) + 2))
    assert model(unknown).exp()[0].tolist() == pytest.approx([41 / 52, 11 / 52])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_gaussian_steps_equal_scikit_learns():
    """With one region empty, the circuit is a mixture of diagonal Gaussians."""
    model = RatSpn(2, [(0, 1), ()], depth=1, leaves=3, sums=1, family=gaussian(1e-4)).double()
    x = torch.randn(200, 2, dtype=torch.float64) + 3 * torch.randint(2, (200, 1))
    with torch.no_grad():
        peer = GaussianMixture(
            3,
            covariance_type="diag",
            reg_covar=0,
            max_iter=4,
            tol=0,
            weights_init=model.roots().view(3, 3).sum(1).numpy(),
            means_init=model.leaves.means()[0].clone().detach().numpy(),
            precisions_init=1 / model.leaves.variances()[0].numpy(),
        ).fit(x.numpy())
    em = ExpectationMaximisation(model, lr=1)
    scores = [run_epoch(model, em, x) for _ in range(4)]
    assert scores[-1] == pytest.approx(peer.score(x.numpy()), abs=1e-8)


def test_online_em_averages_the_counts():
    model = RatSpn(2, [(0,), (1,)], depth=1, leaves=1, sums=1).double()
    with torch.no_grad():
        model.leaves.logits.zero_()
    em = ExpectationMaximisation(model, lr=0.25)
    run_epoch(model, em, torch.ones(4, 2))
    run_epoch(model, em, torch.zeros(12, 2))
    ones = 0.75 * (0.75 * 2 + 0.25 * 4)
    total = 0.75 * 4 + 0.25 * 12
    assert model.leaves.means().flatten().tolist() == pytest.approx([ones / total] * 2)


def test_a_unit_without_flow_keeps_its_parameters():
    model = RatSpn(2, [(0,), (1,)], depth=1, leaves=2, sums=1, family=gaussian(0.01))
    with torch.no_grad():
        model.leaves.locations[:, 0] = 1e3
    run_epoch(model, ExpectationMaximisation(model, lr=1), torch.randn(20, 2))
    assert (model.leaves.locations[:, 0] == 1e3).all()
    assert all(parameter.isfinite().all() for parameter in model.parameters())
