"""Worst cases of the circuits that have an exact search."""

import torch
from torch import Tensor

from pcbench.attacks.hamming import greedy
from pcbench.circuits.circuit import Circuit
from pcbench.circuits.class_selective import ClassSelective
from pcbench.models.base import frozen


def exact(
    model: Circuit, x: Tensor, h: int, y: Tensor | None = None, allowed: Tensor | None = None
) -> Tensor:
    """The true worst points, found as an attacker meets the model."""
    with frozen(model), model.vetted(x):
        return model.worst_points(x, h, y, allowed)


def class_by_class(
    model: ClassSelective, x: Tensor, h: int, allowed: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """The worst points found, their log-likelihoods, and bounds: no point can put a class below
    that class's own exact minimum."""
    classes = torch.arange(model.classes, device=x.device)
    candidates = [exact(member, x, h, None, allowed) for member in model.members]
    candidates.append(greedy(model, x, h, None, allowed))
    logits = torch.stack(list(map(model, candidates)), 1)
    found, best = logits.logsumexp(2).min(1)
    points = torch.stack(candidates, 1).take_along_dim(best[:, None, None], 1)[:, 0]
    bound = logits[:, classes, classes].logsumexp(1).minimum(found)
    return points, found, found if h <= 1 else bound
