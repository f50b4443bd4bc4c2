"""A mode of your own: a class whose call returns one loss for each row."""

import torch
from torch import Tensor
from torch.nn import functional

from pcbench.attacks.threat import Room
from pcbench.models.base import Model, frozen


class Trades:
    """TRADES (Zhang et al., 2019): the cross-entropy, plus `beta` times the largest divergence
    between the prediction at a row and at a point within `eps` of it."""

    binary = False  # it is for continuous data

    def __init__(self, eps: float, beta: float, steps: int) -> None:
        self.eps, self.beta, self.steps = eps, beta, steps

    def __call__(self, model: Model, x: Tensor, y: Tensor, threat: Room) -> Tensor:
        with frozen(model):
            point = self.most_divergent(model, x, threat)
        logits = model(x)
        cross_entropy = functional.cross_entropy(logits, y, reduction="none")
        return cross_entropy + self.beta * divergence(logits, model(point))

    def most_divergent(self, model: Model, x: Tensor, threat: Room) -> Tensor:
        logits = model(x)
        below, above = (threat.bounds[:, None] - x).nan_to_num(0)  # a missing value cannot move
        shift = 0.01 * self.eps * torch.randn_like(x)  # at x itself there is no gradient
        for _ in range(self.steps):
            shift.requires_grad_()
            (slope,) = torch.autograd.grad(divergence(logits, model(x + shift)).sum(), shift)
            way = slope / threat.length(slope)[:, None] if threat.norm == 2 else slope.sign()
            shift = shift.detach() + 2.5 * self.eps / self.steps * way.nan_to_num(0, 0, 0)
            shift = shift.clamp(-self.eps, self.eps).clamp(below.clamp_max(0), above.clamp_min(0))
            shift *= (self.eps / threat.length(shift)).nan_to_num(0).clamp_max(1)[:, None]
        return x + shift


def divergence(logits: Tensor, others: Tensor) -> Tensor:
    """Kullback and Leibler's, for each row."""
    log_p, log_q = logits.log_softmax(1), others.log_softmax(1)
    return (log_p.exp() * (log_p - log_q)).sum(1)
