"""The fewest changed bits and categories that change a prediction.

All points with k changes are scored by listing those with k − 1 and taking the last change from the
flip formula, for every class.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from pcbench.attacks.hamming import mislead
from pcbench.attacks.threat import margin
from pcbench.models.changes import Changes
from pcbench.models.density import Density

ELEMENTS = 2**21  # of the logits that are held at a time


def greedily(
    model: Density, x: Tensor, y: Tensor, allowed: Tensor | None, changes: Changes
) -> Tensor:
    """Change each row until it is misclassified, or no change helps. `allowed` is (changes,)."""
    point, rows = x.clone(), torch.arange(len(x), device=x.device)
    for _ in range(x.shape[1]):
        before = point[rows]
        point[rows] = after = mislead(model, before, 1, y[rows], allowed, changes)
        if not len(rows := rows[count_changes(before, after) > 0]):
            break
    return point


def count_changes(x: Tensor, points: Tensor) -> Tensor:
    return ((points != x) & ~x.isnan()).sum(-1)


def count_points(allowed: Tensor, changes: Changes, k: int) -> int:
    """How many points lie exactly k changes from a row. `allowed` is (changes,)."""
    counts = [1] + [0] * k
    for options in changes.variable[allowed].bincount().tolist():
        counts = [1] + [own + options * less for own, less in zip(counts[1:], counts, strict=False)]
    return counts[k]


def least_leads(
    model: Density, x: Tensor, y: Tensor, allowed: Tensor, changes: Changes, k: int
) -> Iterator[tuple[Tensor, Tensor]]:
    """For one row (1, variables), block by block over the points k changes from it: the true
    class's least lead, and that point."""
    (options,) = allowed.nonzero(as_tuple=True)
    chosen = options.new_empty(1, 0)
    for _ in range(k - 1):
        earlier, added = _later(chosen, options, changes).nonzero().T
        chosen = torch.cat([chosen[earlier], options[added, None]], 1)
    chosen = chosen[_later(chosen, options, changes).any(1)]
    size = max(1, min(model.chunk, ELEMENTS // (len(changes) * model.classes)))
    for block in chosen.split(size) if len(chosen) else ():
        points, always = x.repeat(len(block), 1), allowed.new_ones(len(block), 1)
        for change in block.T:
            changes.apply_(points, change[:, None], always)
        logits = model.flipped_logits(points)[:, options].flatten(0, 1)
        leads = margin(logits, y.expand(len(logits))).nan_to_num(-torch.inf)
        lead, at = leads.masked_fill(~_later(block, options, changes).flatten(), torch.inf).min(0)
        last = options[at % len(options)].view(1, 1)
        yield lead, changes.apply_(points[at // len(options)][None], last, always[:1])


def _later(chosen: Tensor, options: Tensor, changes: Changes) -> Tensor:
    """(points, options): those of a later variable than any chosen, so no point comes twice."""
    if not chosen.shape[1]:
        return torch.ones(len(chosen), len(options), dtype=torch.bool, device=options.device)
    later: Tensor = changes.variable[options] > changes.variable[chosen[:, -1:]]
    return later
