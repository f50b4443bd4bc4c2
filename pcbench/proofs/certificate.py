"""A proven lower bound on log p within h flips, for circuits with latent variables.

With bits relaxed to reals, log p is convex, so each of its tangents lies below it, and a tangent's
minimum over the ball is a sort. Frank-Wolfe steps look for a good tangent; branching on a bit
closes what the relaxation leaves open. docs/worst_case.md has the derivation.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from pcbench.attacks.hamming import greedy
from pcbench.circuits.circuit import Circuit

CLOSED_GAP = 1e-6  # nats


@dataclass
class _Best:
    """The least likely point seen so far for each row."""

    model: Circuit
    y: Tensor | None
    points: Tensor
    scores: Tensor

    def labels(self, row: Tensor) -> Tensor | None:
        return None if self.y is None else self.y[row]

    def offer(self, row: Tensor, points: Tensor) -> Tensor:
        """Score one candidate for each of some distinct rows."""
        scores = self.model.log_prob(points, self.labels(row))
        better = scores < self.scores[row]
        self.points[row] = points.where(better[:, None], self.points[row])
        self.scores[row] = scores.where(better, self.scores[row])
        return scores


def certify(
    model: Circuit,
    x: Tensor,
    y: Tensor | None,
    h: int,
    steps: int,
    branchings: int,
    allowed: Tensor | None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The worst points found, their log-likelihoods, and the bounds. The model must be float64.

    Each row's ball is cut into parts. In a part, a bit is free, flipped or left alone.
    """
    start = greedy(model, x, h, y, allowed)
    best = _Best(model, y, start, model.log_prob(start, y))
    shape = (len(x), branchings + 1, x.shape[1])
    free = (~x.isnan() if allowed is None else ~x.isnan() & allowed)[:, None].expand(shape).clone()
    flipped = torch.zeros_like(free)
    relaxed = torch.zeros(shape, dtype=x.dtype, device=x.device)  # how far each bit is flipped
    bounds = torch.full_like(relaxed[..., 0], torch.inf)

    def tighten(row: Tensor, part: Tensor | int, steps: int) -> None:
        at = (row, part)
        bound, relaxed[at] = _bound_part(
            best, row, x[row], h, free[at], flipped[at], relaxed[at], steps
        )
        bounds[at] = torch.maximum(bounds[at], bound)

    bounds[:, 0] = -torch.inf
    relaxed[:, 0] = (start - x).abs().nan_to_num()
    tighten(torch.arange(len(x), device=x.device), 0, 2 * steps)
    for new in range(1, branchings + 1):
        lowest, part = bounds.min(1)
        (row,) = (lowest < best.scores - CLOSED_GAP).nonzero(as_tuple=True)
        if not len(row):
            break
        part = part[row]
        bit = relaxed[row, part].masked_fill(~free[row, part], -1).argmax(1)
        free[row, part, bit] = False
        for table in (free, flipped, relaxed, bounds):
            table[row, new] = table[row, part]
        flipped[row, new, bit] = True
        tighten(row, part, steps)
        tighten(row, new, steps)
    return best.points, best.scores, torch.minimum(bounds.amin(1), best.scores)


def _bound_part(
    best: _Best,
    row: Tensor,
    x: Tensor,
    h: int,
    free: Tensor,
    flipped: Tensor,
    relaxed: Tensor,
    steps: int,
) -> tuple[Tensor, Tensor]:
    """A lower bound on each row's part, and the relaxed flips where the search ended."""
    centre = torch.where(flipped, 1 - x, x)
    budget = torch.minimum(h - flipped.sum(1), free.sum(1))
    bound, relaxed = torch.empty_like(best.scores[row]), relaxed * free
    small = budget <= 1
    if small.any():  # the flip formula solves these exactly
        allowed = free[small] & (budget[small, None] > 0)
        points = greedy(best.model, centre[small], 1, best.labels(row[small]), allowed)
        bound[small] = best.offer(row[small], points)
    if not small.all():
        arguments = (values[~small] for values in (row, centre, free, budget, relaxed))
        bound[~small], relaxed[~small] = _frank_wolfe(best, steps, h, *arguments)
    return bound, relaxed


def _frank_wolfe(
    best: _Best,
    steps: int,
    h: int,
    row: Tensor,
    centre: Tensor,
    free: Tensor,
    budget: Tensor,
    flips: Tensor,
) -> tuple[Tensor, Tensor]:
    direction = (1 - 2 * centre).nan_to_num() * free
    flips = flips * (budget / flips.sum(1).clamp_min(1)).clamp_max(1)[:, None]
    bound = torch.full_like(best.scores[row], -torch.inf)
    # An average of tangents also lies below log p, and steadies a zigzagging search.
    mean_slope, mean_offset = torch.zeros_like(flips), torch.zeros_like(bound)
    active = torch.arange(len(row), device=row.device)
    for step in range(steps):
        here, origin, way = flips[active], centre[active], direction[active]
        value, gradient = best.model.tangent(origin + way * here, best.labels(row[active]))
        slope = gradient * way
        offset = value - (slope * here).sum(1)
        mean_slope[active] = mean_slope[active].lerp(slope, 2 / (step + 2))
        mean_offset[active] = mean_offset[active].lerp(offset, 2 / (step + 2))
        least, vertex = _minimise_linear(slope, budget[active], h)
        averaged = mean_offset[active] + _minimise_linear(mean_slope[active], budget[active], h)[0]
        bound[active] = torch.stack([bound[active], offset + least, averaged]).amax(0)
        # Go to the lowest point of the parabola through here, the slope and the vertex.
        descent = value - (offset + least)
        curvature = best.offer(row[active], origin + way * vertex) - value + descent
        share = (descent / (2 * curvature).clamp_min(1e-12)).clamp(0, 1)
        flips[active] = here.lerp(vertex, share[:, None])
        if active.is_cpu:  # an accelerator would have to stop and tell us which rows are done
            active = active[bound[active] < best.scores[row[active]] - CLOSED_GAP]
        if not len(active):
            break
    return bound, flips


def _minimise_linear(slope: Tensor, budget: Tensor, h: int) -> tuple[Tensor, Tensor]:
    """The least slope · z over bit vectors z with at most `budget` ≤ h ones, and that z."""
    steepest, bits = slope.topk(min(h, slope.shape[1]), largest=False)
    taken = (steepest < 0) & (torch.arange(bits.shape[1], device=bits.device) < budget[:, None])
    return (steepest * taken).sum(1), torch.zeros_like(slope).scatter_(1, bits, taken.to(slope))
