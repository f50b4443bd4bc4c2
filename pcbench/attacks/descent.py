"""Several runs of projected descent for each row, each on the lead over one rival class."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from pcbench.attacks.projected import descent_step
from pcbench.attacks.threat import Threat

Logits = Callable[[Tensor], Tensor]
"""Points (n, runs, variables) to their logits (n, runs, classes)."""

MEMORY = 0.6  # of a run's earlier leads, when the runs are ranked


class Step(NamedTuple):
    """Lengths are shares of each row's `scale`."""

    runs: int  # the most promising ones go on
    length: float
    radius: float
    noise: Tensor | None = None  # (runs, variables), added where the gradient is taken


def descend(
    logits: Logits,
    x: Tensor,
    y: Tensor,
    rival: Tensor,
    shift: Tensor,
    scale: Tensor,
    threat: Threat,
    steps: Sequence[Step],
) -> tuple[Tensor, Tensor]:
    """From x + `shift`, where x is (n, 1, variables), y and `scale` are (n, 1), and `rival` is
    (n, runs). Returns where the last runs end, and their rivals."""
    room, scale = threat.bounds[:, None, None] - x, scale[..., None]
    score = torch.zeros_like(rival, dtype=x.dtype)
    for step in steps:
        if step.runs < rival.shape[1]:
            kept = score.argsort(dim=1, stable=True)[:, : step.runs]
            shift, rival, score = (take(values, kept) for values in (shift, rival, score))
        points = x + shift if step.noise is None else x + shift + scale * step.noise
        lead, gradient = lead_over(logits, points, y, rival)
        score = lead.lerp(score, MEMORY)
        length, radius = step.length * scale, step.radius * scale
        shift = descent_step(shift, gradient, length, radius, threat.norm, room)
    return x + shift, rival


def lead_over(logits: Logits, points: Tensor, y: Tensor, rival: Tensor) -> tuple[Tensor, Tensor]:
    """The true class's lead over each run's rival, and its gradient."""
    with torch.enable_grad():
        points = points.clone().requires_grad_()
        own, other = logits(points).gather(2, torch.stack([y.expand_as(rival), rival], 2)).unbind(2)
        (gradient,) = torch.autograd.grad((own - other).sum(), points)
    return (own - other).detach().to(points), gradient


def closest_rivals(logits: Tensor, y: Tensor, count: int) -> Tensor:
    """(n, at most `count`), from logits (n, classes) and y (n, 1)."""
    order = logits.scatter(1, y, -torch.inf).argsort(dim=1, descending=True, stable=True)
    return order[:, : min(count, logits.shape[1] - 1)]


def shrunk(limits: tuple[float, float], progress: float) -> float:
    """From the first limit to the second by equal factors, as `progress` goes from 0 to 1."""
    return float(limits[0] * (limits[1] / limits[0]) ** progress)


def take(values: Tensor, runs: Tensor) -> Tensor:
    return values[torch.arange(len(values), device=values.device)[:, None], runs]
