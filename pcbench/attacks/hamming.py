"""Searches within h changed bits or categories. Missing values stay missing.

`allowed` says which changes may be made: (changes,), or one such line for each row.
"""

from collections.abc import Callable
from math import comb

import torch
from torch import Tensor

from pcbench.attacks.threat import margin
from pcbench.circuits.circuit import Circuit
from pcbench.models.base import Model, frozen
from pcbench.models.changes import Changes
from pcbench.models.density import Density

ROWS_PER_DRAW = 64
NEIGHBOUR_ELEMENTS = 2**22


@torch.no_grad()
def greedy(
    model: Density, x: Tensor, h: int, y: Tensor | None = None, allowed: Tensor | None = None
) -> Tensor:
    """Up to h times, make the change that lowers `model.log_prob(x, y)` most, if any does."""

    def search(rows: slice) -> Tensor:
        walk = model.flip_walk(x[rows], None if y is None else y[rows])
        for _ in range(min(h, x.shape[1])):
            changes = walk.log_ratios()
            if allowed is not None:
                changes = changes.masked_fill(~allowed.expand(len(x), -1)[rows], 0)
            change, bit = changes.min(1, keepdim=True)
            walk.flip(bit, change < 0)
        return walk.x

    with frozen(model), model.vetted(x):
        return by_chunk(model, x, search)


@torch.no_grad()
def mislead(
    model: Model,
    x: Tensor,
    h: int,
    y: Tensor,
    allowed: Tensor | None = None,
    changes: Changes | None = None,
    persist: bool = False,
) -> Tensor:
    """Up to h times, make the change that lowers the true class's lead most: until it has none,
    unless told to `persist`. A network does not know its `changes` unless it has categories."""
    options = model.changes if changes is None else changes

    def search(rows: slice) -> Tensor:
        point, labels = x[rows].clone(), y[rows]
        for _ in range(min(h, x.shape[1])):
            logits, after = model(point), _changed_logits(model, point, options)
            leads = margin(after, labels.repeat_interleave(len(options))).view(len(point), -1)
            barred = options.idle(point) if allowed is None else options.idle(point) | ~allowed
            lead, change = leads.masked_fill(barred, torch.inf).min(1, keepdim=True)
            helps = lead[:, 0] < margin(logits, labels)
            options.apply_(
                point, change, (helps & ((logits.argmax(1) == labels) | persist))[:, None]
            )
        return point

    with frozen(model), model.vetted(x):
        return by_chunk(model, x, search)


def _changed_logits(model: Model, x: Tensor, changes: Changes) -> Tensor:
    """(n × changes, classes). A network has to score every neighbour."""
    if isinstance(model, Density):
        return model.flipped_logits(x).flatten(0, 1)
    size = max(1, NEIGHBOUR_ELEMENTS // (len(changes) * x.shape[1]))
    return torch.cat([model(changes.neighbours(rows)) for rows in x.split(size)])


@torch.no_grad()
def greedy_on_evidence(
    model: Circuit, x: Tensor, h: int, query: Tensor, allowed: Tensor | None = None
) -> Tensor:
    """Lower log p(query bits | the others) = log p(all) − log p(the others), flipping those."""
    barred = query if allowed is None else query | ~allowed

    def search(rows: slice) -> Tensor:
        whole = model.flip_walk(x[rows], None)
        evidence = model.flip_walk(x[rows].masked_fill(query, torch.nan), None)
        for _ in range(min(h, x.shape[1])):
            changes = whole.log_ratios() - evidence.log_ratios()  # NaN for impossible evidence
            change, bit = changes.masked_fill(barred | changes.isnan(), 0).min(1, keepdim=True)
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
    model: Density,
    x: Tensor,
    h: int,
    neighbours: int,
    generator: torch.Generator,
    allowed: Tensor | None = None,
) -> Tensor:
    """The least likely of x and `neighbours` other points, drawn uniformly from its ball.

    The generator is a CPU one, so every model and device meets the same neighbours.
    """
    if h == 0:
        return x.clone()
    found, free = [], torch.ones(x.shape[1], dtype=torch.bool) if allowed is None else allowed.cpu()
    with frozen(model), model.vetted(x):
        for rows in x.split(ROWS_PER_DRAW):
            flips = free.repeat(len(rows) * neighbours, 1)
            flips[:, free] = random_flips(len(flips), int(free.sum()), h, generator)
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
