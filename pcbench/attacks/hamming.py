"""Searches for an unlikely point within h bit flips. Missing bits stay missing."""

from collections.abc import Callable
from math import comb

import torch
from torch import Tensor

from pcbench.circuits.circuit import Circuit
from pcbench.circuits.cutset import CutsetNetwork
from pcbench.model import frozen

ROWS_PER_DRAW = 64


def greedy(
    model: Circuit, x: Tensor, h: int, y: Tensor | None = None, allowed: Tensor | None = None
) -> Tensor:
    """Up to h times, flip the allowed bit that lowers `model.log_prob(x, y)` most, if any does."""
    with frozen(model):
        return _descend(lambda rows: model.flip_log_ratios(rows, y), x, h, allowed)


def exact(model: Circuit, x: Tensor, h: int, y: Tensor | None = None) -> Tensor:
    """The true worst points of a cutset network, which has no classes."""
    assert isinstance(model, CutsetNetwork)
    with frozen(model):
        return model.worst_points(x, h)


def greedy_on_evidence(model: Circuit, x: Tensor, h: int, query: Tensor) -> Tensor:
    """Lower log p(query bits | the others) = log p(all) − log p(the others), flipping those."""

    def changes(rows: Tensor) -> Tensor:
        evidence = rows.masked_fill(query, torch.nan)
        return model.flip_log_ratios(rows) - model.flip_log_ratios(evidence)

    with frozen(model):
        return _descend(changes, x, h, ~query)


def _descend(
    changes: Callable[[Tensor], Tensor], x: Tensor, h: int, allowed: Tensor | None
) -> Tensor:
    found = x.detach().clone()
    for _ in range(min(h, x.shape[1])):
        options = changes(found) if allowed is None else changes(found).masked_fill(~allowed, 0)
        change, bit = options.min(1, keepdim=True)
        value = found.gather(1, bit)
        found.scatter_(1, bit, torch.where(change < 0, 1 - value, value))
    return found


@torch.no_grad()
def worst_random_neighbour(
    model: Circuit, x: Tensor, h: int, neighbours: int, generator: torch.Generator
) -> Tensor:
    """The least likely of x and `neighbours` other points, drawn uniformly from its ball.

    The generator is a CPU one, so every model and device meets the same neighbours.
    """
    if h == 0:
        return x.clone()
    found = []
    with frozen(model):
        for rows in x.split(ROWS_PER_DRAW):
            flips = random_flips(len(rows) * neighbours, x.shape[1], h, generator)
            flips = flips.to(x.device).unflatten(0, (len(rows), neighbours))
            centres = rows[:, None]
            candidates = torch.cat([centres, torch.where(flips, 1 - centres, centres)], 1)
            scores = model.log_prob(candidates.flatten(0, 1)).view(candidates.shape[:2])
            found.append(candidates[torch.arange(len(rows)), scores.argmin(1)])
    return torch.cat(found)


def random_flips(n: int, variables: int, h: int, generator: torch.Generator) -> Tensor:
    """Boolean masks (n, variables), uniform over those with 1 to h bits set."""
    h = min(h, variables)
    counts = [comb(variables, size) for size in range(1, h + 1)]
    largest = max(counts)
    shares = torch.tensor([count / largest for count in counts])
    sizes = 1 + torch.multinomial(shares, n, replacement=True, generator=generator)
    bits = torch.rand(n, variables, generator=generator).topk(h).indices
    masks = torch.zeros(n, variables, dtype=torch.bool)
    return masks.scatter_(1, bits, torch.arange(h) < sizes[:, None])
