"""Projected gradient descent as an attack: a run for each close rival, then one from the boundary.

A single run on the margin stalls far more often on a generative circuit than on a discriminative
one, and so would flatter it.
"""

import torch
from torch import Tensor

from pcbench.attacks.descent import Step, closest_rivals, descend, shrunk, take
from pcbench.attacks.min_norm import min_norm
from pcbench.attacks.projected import into_ball
from pcbench.attacks.threat import Oracle, Threat, margin

LENGTH = (1.0, 0.02)  # of the first and the last step, as shares of eps
TRIAL, FINALISTS = 0.25, 3  # after that share of the steps, so many runs go on


@torch.no_grad()
def pgd(
    oracle: Oracle,
    x: Tensor,
    y: Tensor,
    threat: Threat,
    *,
    eps: float,
    steps: int,
    rivals: int,
    from_boundary: bool,
) -> Tensor:
    """The point of least margin within `eps` that any run has visited."""
    if eps == 0:
        return x
    rival = closest_rivals(oracle(x), y[:, None], rivals)
    found, lead = _runs(oracle, x, y, rival, torch.zeros_like(x), threat, eps, steps)
    if from_boundary and len(standing := (lead >= 0).nonzero()[:, 0]):
        x, y = x[standing], y[standing]
        closest = min_norm(oracle, x, y, threat)
        rival = closest_rivals(oracle(closest), y[:, None], 1)
        shift = into_ball(closest - x, eps, threat.norm)
        again, second_lead = _runs(oracle, x, y, rival, shift, threat, eps, steps)
        found[standing] = again.where((second_lead < lead[standing])[:, None], found[standing])
    return found


def _runs(
    oracle: Oracle,
    x: Tensor,
    y: Tensor,
    rival: Tensor,
    shift: Tensor,
    threat: Threat,
    eps: float,
    steps: int,
) -> tuple[Tensor, Tensor]:
    """Each row's best point, and the margin there."""
    best, least = x, x.new_full(y.shape, torch.inf)

    def logits(points: Tensor) -> Tensor:
        nonlocal best, least
        values = oracle(points.flatten(0, 1))
        leads = margin(values.detach(), y.repeat_interleave(points.shape[1]))
        lead, run = leads.view(points.shape[:2]).min(1)
        best = take(points.detach(), run[:, None])[:, 0].where((lead < least)[:, None], best)
        least = lead.fmin(least)
        return values.view(*points.shape[:2], -1)

    runs = rival.shape[1]
    schedule = [
        Step(runs if at < TRIAL * steps else FINALISTS, shrunk(LENGTH, at / steps), radius=1)
        for at in range(steps)
    ]
    shifts, scale = shift[:, None].expand(-1, runs, -1), x.new_full((len(x), 1), eps)
    logits(descend(logits, x[:, None], y[:, None], rival, shifts, scale, threat, schedule)[0])
    return best, least
