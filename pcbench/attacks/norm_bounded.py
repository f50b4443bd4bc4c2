"""The rules that every attack on a classifier runs under. An attack supplies only its search."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from pcbench.attacks.threat import Oracle, Search, Threat, margin
from pcbench.models.base import Model, frozen
from pcbench.runtime.clock import clock

# A gradient counts as vanished if, at its slope, the boundary would lie farther than this.
VANISHING_DISTANCE = 1e4
ROUNDING = 2e-6  # how far logits may differ between two batches, relative to their size
STRETCHES = (1.0, 1.0001, 1.001, 1.01)


@dataclass(frozen=True)
class Attack:
    search: Search
    batch_size: int
    minimises: bool  # whether it seeks the closest point, rather than any within a budget
    black_box: bool = False  # whether it does without gradients
    eps: float | None = None
    # Whether it keeps to `threat.free`, given no gradient elsewhere. If not, each row gets bounds
    # that pin the other variables, and so a run of its own.
    masks: bool = False
    then: "Attack | None" = (
        None  # for the rows that withstand it, where rules make that a second run
    )
    max_queries: int | None = None  # for each row; its search then takes this keyword


class Verified(NamedTuple):
    """What an attack achieved, row by row, as measured by us."""

    x_adv: Tensor  # (n, variables)
    distance: Tensor  # infinite where the attack failed
    predicted: Tensor  # the class of x_adv
    loss: Tensor  # the cross-entropy at x_adv
    queries: Tensor  # these two are a batch's total, shared equally among its rows
    seconds: Tensor
    vanished: Tensor  # whether the margin's gradient at x is useless


def run_verified(attack: Attack, model: Model, x: Tensor, y: Tensor, threat: Threat) -> Verified:
    """Attack one batch of correctly classified rows; then clip, re-classify and measure."""
    with frozen(model), model.vetted(x, threat.anchors.rows):
        oracle = Oracle(model)
        start = clock(x.device)
        candidates = attack.search(oracle, x, y, threat).to(x).detach()
        x_adv = torch.where(candidates.isnan(), x, candidates).clamp(*threat.bounds)
        seconds = clock(x.device) - start
        if attack.minimises:
            x_adv = _clear_of_the_boundary(model, x, y, x_adv, threat)
        logits = model(x_adv)
        predicted = logits.argmax(1)
        fooled = (predicted != y) & (x_adv != x).any(1)
        return Verified(
            x_adv,
            threat.length(x_adv - x).masked_fill(~fooled, torch.inf),
            predicted,
            functional.cross_entropy(logits, y, reduction="none"),
            x.new_full(y.shape, oracle.queries / len(x)),
            x.new_full(y.shape, seconds / len(x)),
            _gradient_vanishes(model, x, y),
        )


def closest_of(results: Sequence[Verified]) -> Verified:
    """Each row's closest result, at the cost of all."""
    stacked = Verified(*map(torch.stack, zip(*results, strict=True)))
    winner = stacked.distance.argmin(0)
    row = torch.arange(len(winner), device=winner.device)
    best = Verified(*(values[winner, row] for values in stacked))
    return best._replace(queries=stacked.queries.sum(0), seconds=stacked.seconds.sum(0))


def _clear_of_the_boundary(
    model: Model, x: Tensor, y: Tensor, x_adv: Tensor, threat: Threat
) -> Tensor:
    """A closest point lies on the boundary, where rounding decides its class. Move it outwards
    by the least of a few small stretches that settles this."""
    result = x_adv
    for stretch in reversed(STRETCHES):
        stretched = (x + stretch * (x_adv - x)).clamp(*threat.bounds)
        logits = model(stretched)
        clear = margin(logits, y) < -ROUNDING * logits.amax(1).abs()
        result = torch.where(clear[:, None], stretched, result)
    return result


@torch.enable_grad()
def _gradient_vanishes(model: Model, x: Tensor, y: Tensor) -> Tensor:
    x = x.clone().requires_grad_()
    try:
        lead = margin(model(x), y)
        (gradient,) = torch.autograd.grad(lead.sum(), x)
    except RuntimeError:  # a user's model may detach x, or pass it to NumPy
        return torch.ones_like(y, dtype=torch.bool)
    slope: Tensor = gradient.norm(dim=1)
    return ~(slope * VANISHING_DISTANCE > lead)
