"""Searches for an unlikely point within h bit flips. Missing bits stay missing."""

from collections.abc import Callable
from math import comb

import torch
from torch import Tensor

from pcbench.attacks.threat import margin
from pcbench.circuits.circuit import Circuit
from pcbench.models.base import Model, frozen
from pcbench.models.density import Density, FlipWalk

ROWS_PER_DRAW = 64


@torch.no_grad()
def greedy(
    model: Density, x: Tensor, h: int, y: Tensor | None = None, allowed: Tensor | None = None
) -> Tensor:
    """Up to h times, flip the allowed bit that lowers `model.log_prob(x, y)` most, if any does."""

    def search(rows: slice) -> Tensor:
        walk = model.flip_walk(x[rows], None if y is None else y[rows])
        for _ in range(min(h, x.shape[1])):
            changes = walk.log_ratios()
            if allowed is not None:
                changes = changes.masked_fill(~allowed[rows], 0)
            change, bit = changes.min(1, keepdim=True)
            walk.flip(bit, change < 0)
        return walk.x

    with frozen(model), model.vetted(x):
        return by_chunk(model, x, search)


@torch.no_grad()
def mislead(model: Density, x: Tensor, h: int, y: Tensor) -> Tensor:
    """Up to h times, flip the bit that lowers the true class's lead most, until it has none."""

    def search(rows: slice) -> Tensor:
        walk, labels = FlipWalk(model, x[rows], None), y[rows]
        for _ in range(min(h, x.shape[1])):
            logits, flipped = model(walk.x), model.flipped_logits(walk.x).flatten(0, 1)
            leads = margin(flipped, labels.repeat_interleave(x.shape[1])).view_as(walk.x)
            bit = leads.masked_fill(walk.x.isnan(), torch.inf).argmin(1, keepdim=True)
            helps = leads.gather(1, bit)[:, 0] < margin(logits, labels)
            walk.flip(bit, (helps & (logits.argmax(1) == labels))[:, None])
        return walk.x

    with frozen(model), model.vetted(x):
        return by_chunk(model, x, search)


@torch.no_grad()
def greedy_on_evidence(model: Circuit, x: Tensor, h: int, query: Tensor) -> Tensor:
    """Lower log p(query bits | the others) = log p(all) − log p(the others), flipping those."""

    def search(rows: slice) -> Tensor:
        whole = model.flip_walk(x[rows], None)
        evidence = model.flip_walk(x[rows].masked_fill(query, torch.nan), None)
        for _ in range(min(h, x.shape[1])):
            changes = (whole.log_ratios() - evidence.log_ratios()).masked_fill(query, 0)
            change, bit = changes.min(1, keepdim=True)
            for walk in (whole, evidence):
                walk.flip(bit, change < 0)
        return whole.x

    with frozen(model), model.vetted(x, x[:1].masked_fill(query, torch.nan)):
        return by_chunk(model, x, search)


def by_chunk(model: Model, x: Tensor, search: Callable[[slice], Tensor]) -> Tensor:
    found = torch.empty_like(x)
    for start in range(0, len(x), model.chunk):
        rows = slice(start, start + model.chunk)
        found[rows] = search(rows)
    return found


@torch.no_grad()
def worst_random_neighbour(
    model: Density, x: Tensor, h: int, neighbours: int, generator: torch.Generator
) -> Tensor:
    """The least likely of x and `neighbours` other points, drawn uniformly from its ball.

    The generator is a CPU one, so every model and device meets the same neighbours.
    """
    if h == 0:
        return x.clone()
    found = []
    with frozen(model), model.vetted(x):
        for rows in x.split(ROWS_PER_DRAW):
            flips = random_flips(len(rows) * neighbours, x.shape[1], h, generator)
            flips = flips.to(x.device).unflatten(0, (len(rows), neighbours))
            centres = rows[:, None]
            candidates = torch.cat([centres, torch.where(flips, 1 - centres, centres)], 1)
            scores = model.log_prob(candidates.flatten(0, 1)).view(candidates.shape[:2])
            found.append(candidates[torch.arange(len(rows), device=x.device), scores.argmin(1)])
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
