"""The modes that train on a proven bound."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from pcbench.attacks.rules import Ruled
from pcbench.circuits.circuit import Circuit
from pcbench.models.base import frozen
from pcbench.models.density import log_sum_exp, observe
from pcbench.proofs.ball import Ball
from pcbench.proofs.flat import relaxation_of
from pcbench.proofs.likelihood import tangent_steps
from pcbench.proofs.mirror import fractional_flips
from pcbench.proofs.relaxation import Moved
from pcbench.training.modes import Mode, Schedule

RIVALS = 2  # where each needs a bound of its own: the closest, at the row itself


@dataclass(frozen=True)
class Budget:
    h: int
    eps: float
    norm: float


class _Certified(Mode):
    model: Circuit

    def __init__(self, model: Circuit, schedule: Schedule, budget: Budget) -> None:
        super().__init__(model, schedule)
        self.budget, self.threat = budget, Ruled()

    def ball(self, x: Tensor) -> Ball:
        rules, budget = self.threat.rules(x), self.budget
        assert rules is not None, "confine first"
        return Ball.around(x, rules, self.threat.bounds, budget.norm).within(budget.eps, budget.h)


class CertifiedMargin(_Certified):
    """The cross-entropy with the bounds on the rivals' leads as logits, beside the clean one."""

    def __init__(self, model: Circuit, schedule: Schedule, budget: Budget, clean: float) -> None:
        super().__init__(model, schedule, budget)
        self.clean = clean

    def losses(self, x: Tensor, y: Tensor | None) -> Tensor:
        assert y is not None
        ball = self.ball(x)
        relaxation = relaxation_of(self.model, ball)
        logits = relaxation.logits(x) / relaxation.temperature
        rivals = ~functional.one_hot(y, self.model.classes).bool()[:, None]
        if not relaxation.together:
            others = logits.detach().masked_fill(~rivals[:, 0], -torch.inf)
            closest = others.topk(min(RIVALS, self.model.classes - 1)).indices
            rivals = functional.one_hot(closest, self.model.classes).bool()
        rows = torch.arange(len(x), device=x.device).repeat_interleave(rivals.shape[1])
        contest = ball[rows], y[rows], rivals.flatten(0, 1)
        with torch.no_grad(), frozen(self.model):
            guess = relaxation.first_guess(*contest)
            if not self.training:
                leads = relaxation.bound(*contest, guess).lead
        if self.training:
            leads = relaxation.trainable(*contest, guess)
        leads = leads.view(len(x), -1)
        # The outer logarithm gives up on rows that are far from a proof.
        proven = functional.softplus(log_sum_exp(leads / relaxation.temperature, 1)).log1p()
        return proven + self.clean * functional.cross_entropy(logits, y, reduction="none")


class CertifiedLikelihood(_Certified):
    """The generative loss at the worst *average* of points in the ball, which is what the bound
    comes to. Unlike a single worst point, it makes the model close its own gap."""

    by_likelihood = True

    def __init__(self, model: Circuit, schedule: Schedule, budget: Budget, steps: int) -> None:
        super().__init__(model, schedule, budget)
        self.steps = steps

    def losses(self, x: Tensor, y: Tensor | None) -> Tensor:
        ball = self.ball(x)
        if self.model.worst_case_by == "parts":
            return -observe(self.model.bounded(x, self.budget.h, ball.rules.allowed)[1], y)
        if self.model.binary:
            flips = fractional_flips(
                self.model, x, self.budget.h, y, ball.rules.allowed, self.steps
            )
            return -observe(self.model._log_joint(x + (1 - 2 * x) * flips), y)
        with frozen(self.model):
            *_, last = tangent_steps(Moved(self.model, ball), y, self.steps)
        return -observe(Moved(self.model, ball).at(last.anchor), y)
