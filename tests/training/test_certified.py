"""Training on the proofs."""

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits, load_wine
from torch.nn import functional

import pcbench
from pcbench.proofs.ball import Ball
from pcbench.proofs.mirror import fractional_flips
from pcbench.proofs.relaxation import Relaxation, improved
from tests.support.circuits import random_hclt, random_rat
from tests.support.proofs import rules_for


def test_the_gradient_is_that_of_the_tightest_bound():
    """Against finite differences, with the anchor tuned anew on each side."""
    model = random_rat(6, 3, 2, gaussian=True, spread=0.7).double()
    x, y = torch.randn(4, 3).double(), torch.tensor([0, 1, 0, 1])
    ball = Ball.around(x, rules_for(model), None, torch.inf).within(0.05, 0)
    relaxation, contest = Relaxation(model), (ball, y, functional.one_hot(1 - y).bool())

    def tuned():
        guess = relaxation.first_guess(*contest)
        for _ in range(15):
            guess = improved(guess, ball, relaxation.bound(*contest, guess), ball.h + 0.5)
        return guess

    guess, bound = tuned(), relaxation.bound(*contest, tuned()).lead
    model.requires_grad_()
    lead = relaxation.trainable(*contest, guess)
    torch.testing.assert_close(lead.detach(), bound)
    gradients = torch.autograd.grad(lead.sum(), list(model.parameters()))
    for parameter, gradient in zip(
        model.requires_grad_(False).parameters(), gradients, strict=True
    ):
        way = 1e-6 * torch.randn_like(parameter)
        parameter.add_(way)
        change = (relaxation.bound(*contest, tuned()).lead - bound).sum()
        parameter.sub_(way)
        assert change.item() == pytest.approx((gradient * way).sum().item(), rel=0.02, abs=1e-9)


def test_mirror_descent_nears_the_least_of_the_relaxation():
    model, x = random_hclt(1, 12, spread=1).double(), torch.rand(20, 12).round().double()
    x[:, 3], allowed = torch.nan, torch.arange(12) > 0
    flips = fractional_flips(model, x, 3, None, allowed, steps=200)
    assert flips.sum(1).max() < 3 + 1e-6
    assert not flips[:, [0, 3]].any()
    way = (1 - 2 * x).nan_to_num() * allowed
    slopes = model.tangent(x + way * flips)[1] * way
    duality_gap = (slopes * flips).sum(1) - slopes.clamp_max(0).topk(3, largest=False)[0].sum(1)
    assert duality_gap.mean() < 0.05


@pytest.mark.parametrize("model", ["prototypes", "rat_small"])
def test_training_on_the_margin_proves_more_rows(model):
    x, y = load_wine(return_X_y=True)

    def proven(mode):
        fitted = pcbench.CircuitClassifier(model, mode, eps=0.5, norm="linf", random_state=0).fit(
            x, y
        )
        rows = fitted.model_.preprocessing.transform(x[::3])
        ball = Ball.around(torch.from_numpy(rows), rules_for(fitted.model_), None, torch.inf)
        labels = torch.from_numpy(y[::3])
        contest = ball.within(0.5, 0), labels, ~functional.one_hot(labels).bool()
        relaxation = Relaxation(fitted.model_)
        return (relaxation.bound(*contest, relaxation.first_guess(*contest)).lead < 0).sum()

    assert proven("certified") > proven("generative") + 3


def test_training_on_the_likelihood_closes_the_gap():
    x = (load_digits().data[:500, 16:48] > 7).astype(np.float32)

    def gap(mode):
        settings = {"trainer.max_epochs": 12, "model.states": 4}
        fitted = pcbench.CircuitDensity("hclt", mode, h=3, settings=settings, random_state=0).fit(x)
        worst = pcbench.worst_case(fitted.model_, x[:40], 3, steps=10, branchings=0)
        return (worst.found - worst.bound).mean()

    assert gap("certified") < 0.6 * gap("robust")
