"""Worst cases of the circuits that have an exact search, or are made of such."""

import torch
from torch import Tensor

from pcbench.attacks.hamming import greedy
from pcbench.circuits.circuit import Circuit
from pcbench.models.base import frozen
from pcbench.models.density import observe


def exact(
    model: Circuit, x: Tensor, h: int, y: Tensor | None = None, allowed: Tensor | None = None
) -> Tensor:
    """The true worst points, found as an attacker meets the model."""
    with frozen(model), model.vetted(x):
        return model.worst_points(x, h, y, allowed)


def by_parts(
    model: Circuit, x: Tensor, h: int, y: Tensor | None, allowed: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """The worst points found, their log-likelihoods, and the bounds that `bounded` gives."""
    candidates, bounds = model.bounded(x, h, allowed)
    candidates.append(greedy(model, x, h, y, allowed))
    found, best = torch.stack([model.log_prob(own, y) for own in candidates], 1).min(1)
    points = torch.stack(candidates, 1).take_along_dim(best[:, None, None], 1)[:, 0]
    return points, found, found if h <= 1 else observe(bounds, y).minimum(found)
