"""The closest misclassified point, sought from many starts at once.

A *track* follows the boundary between the true class and one rival. Each step slides along that
boundary towards x, and a Newton step returns to it. Only the ratio of a margin to its gradient
enters, so the scale of the logits does not matter. The least promising tracks are dropped early.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from pcbench.attacks.threat import Oracle, Threat

RIVALS = 9  # tracks that start from x
ANCHORS = 18  # training rows to which the way is searched for a boundary
# How many tracks a row keeps, and for which share of the steps. In ℓ∞ a track is slower to show
# its promise.
STAGES = {2: ((16, 0.12), (6, 0.24), (2, 0.64)), math.inf: ((24, 0.28), (8, 0.3), (2, 0.42))}
# These shrink from the first value to the last, as shares of the distance found so far.
REACH = (0.5, 0.05)  # the longest step
OVERSHOOT = (0.03, 0.0005)  # how far beyond the boundary a step aims


class _Tracks(NamedTuple):
    """All are (n, tracks, …)."""

    point: Tensor
    rival: Tensor
    pace: Tensor  # for each variable, the share of the way towards x that a step slides
    slide: Tensor  # the last step's way
    promise: Tensor  # the distance at which the track is expected to cross the boundary


class _Best:
    """Classifies points (n, m, variables), and keeps each row's closest misclassified one."""

    def __init__(self, oracle: Oracle, x: Tensor, y: Tensor, threat: Threat) -> None:
        self.oracle, self.x, self.y, self.threat = oracle, x[:, None], y[:, None], threat
        self.point = self.x
        self.distance = x.new_full((len(x), 1), torch.inf)

    def logits(self, points: Tensor) -> Tensor:
        logits: Tensor = self.oracle(points.flatten(0, 1)).unflatten(0, points.shape[:2])
        distances = self.threat.length(points.detach() - self.x)
        distance, at = distances.masked_fill(logits.argmax(2) == self.y, torch.inf).min(1, True)
        closer = (distance < self.distance)[..., None]
        self.point = torch.where(closer, _take(points.detach(), at), self.point)
        self.distance = torch.minimum(distance, self.distance)
        return logits

    def bisect(self, inside: Tensor, outside: Tensor, steps: int) -> Tensor:
        for _ in range(steps):
            middle = (inside + outside) / 2
            fooled = (self.logits(middle).argmax(2) != self.y)[..., None]
            inside, outside = inside.where(fooled, middle), middle.where(fooled, outside)
        return outside


@torch.no_grad()
def min_norm(oracle: Oracle, x: Tensor, y: Tensor, threat: Threat, *, steps: int = 50) -> Tensor:
    best = _Best(oracle, x, y, threat)
    tracks = _starts(best)
    kept = [count for count, share in STAGES[threat.norm] for _ in range(math.ceil(share * steps))]
    for step, count in enumerate(kept):
        if count < tracks.rival.shape[1]:
            promising = tracks.promise.argsort(dim=1, stable=True)[:, :count]
            tracks = _Tracks(*(_take(values, promising) for values in tracks))
        tracks = _advance(tracks, best, step / (len(kept) - 1))
    best.logits(tracks.point)
    best.bisect(best.point.lerp(best.x, 0.05), best.point, steps=7)
    return best.point[:, 0]


def _starts(best: _Best) -> _Tracks:
    """From x towards its closest rivals, and from the boundary on the way to nearby anchors."""
    x, y, threat = best.x, best.y, best.threat
    rivals = min(RIVALS, best.oracle.classes - 1)
    others = best.logits(x)[:, 0].scatter(1, y, -torch.inf)
    rival = others.argsort(dim=1, descending=True, stable=True)[:, :rivals]

    anchors = threat.anchors
    distances = anchors.distances(x[:, 0], y[:, 0], threat.norm)
    # The nearest of every class come first, since the nearest overall are often of one class.
    first = torch.zeros_like(distances, dtype=torch.bool)
    for predicted in range(best.oracle.classes):
        own = distances.masked_fill(anchors.predicted != predicted, torch.inf)
        first |= (own == own.amin(1, keepdim=True)) & own.isfinite()
    ranks = torch.where(first, distances / 3, distances)
    nearest = ranks.topk(min(ANCHORS, len(anchors.rows)), largest=False).indices
    usable = distances.gather(1, nearest).isfinite()
    ends = anchors.rows[nearest].where(usable[..., None], x)
    boundary = best.bisect(x.expand_as(ends), ends, steps=5)
    crossed = best.logits(boundary).scatter(2, y[..., None].expand(*usable.shape, 1), -torch.inf)

    point = torch.cat([x.expand(-1, rivals, -1), boundary], 1)
    promise = threat.length(point - x)
    promise[:, rivals:].masked_fill_(~usable, torch.inf)
    rival = torch.cat([rival, crossed.argmax(2)], 1)
    return _Tracks(point, rival, torch.full_like(point, 0.5), torch.zeros_like(point), promise)


def _advance(tracks: _Tracks, best: _Best, progress: float) -> _Tracks:
    x, threat, point = best.x, best.threat, tracks.point
    normal, gap = _linearise(tracks, best)
    distance = threat.length(point - x)
    promise = distance + gap * torch.where(gap > 0, 1.5, 0.5)
    scale = torch.minimum(best.distance, threat.length(threat.bounds[1] - threat.bounds[0]))
    gap = gap + _shrunk(OVERSHOOT, progress) * torch.minimum(scale, distance + gap.abs())

    def onto_boundary(start: Tensor) -> Tensor:
        return _project(start, normal, gap + (normal * (start - point)).sum(2), threat)

    slide = onto_boundary(x) - point
    # A variable that turns back has passed its best value, so it slows down.
    pace = torch.where(slide * tracks.slide < 0, tracks.pace / 2, tracks.pace * 1.2).clamp_max(0.8)
    move = onto_boundary(point + pace * slide) - point
    reach = _shrunk(REACH, progress) * scale
    move *= (reach / threat.length(move)).clamp_max(1).nan_to_num(0)[..., None]
    return _Tracks((point + move).clamp(*threat.bounds), tracks.rival, pace, slide, promise)


def _linearise(tracks: _Tracks, best: _Best) -> tuple[Tensor, Tensor]:
    """The margin's gradient at unit dual norm, and the signed distance to its tangent's zero."""
    with torch.enable_grad():
        point = tracks.point.clone().requires_grad_()
        classes = torch.stack([best.y.expand_as(tracks.rival), tracks.rival], 2)
        own, rival = best.logits(point).gather(2, classes).unbind(2)
        (gradient,) = torch.autograd.grad((own - rival).sum(), point)
    gradient = gradient.double()  # squares of a faint gradient underflow in float32
    slope = torch.linalg.vector_norm(gradient, 2 if best.threat.norm == 2 else 1, dim=2)
    gap = ((own - rival) / slope).nan_to_num(1e9).clamp(-1e9, 1e9)
    return (gradient / slope[..., None]).nan_to_num(0).to(point), gap.to(point)


def _project(start: Tensor, normal: Tensor, gap: Tensor, threat: Threat) -> Tensor:
    """The point within the bounds, closest to `start`, whose product with `normal` is less by
    `gap`. Variables move together until each meets its bound."""
    direction = -normal.sign() * gap.sign()[..., None]
    room = torch.where(direction > 0, threat.bounds[1] - start, start - threat.bounds[0])
    gain = normal.abs()
    speed = gain if threat.norm == 2 else gain.sign()
    time = gap.new_zeros(*gap.shape, 1)
    for _ in range(3):  # Newton's method, which never overshoots on this concave function
        moved = time * speed
        lacking = gap.abs()[..., None] - (gain * moved.minimum(room)).sum(2, keepdim=True)
        rate = (gain * speed * (moved < room)).sum(2, keepdim=True)
        time += lacking / rate.clamp_min(1e-12)
    return start + direction * (time * speed).minimum(room)


def _shrunk(limits: tuple[float, float], progress: float) -> float:
    return float(limits[0] * (limits[1] / limits[0]) ** progress)


def _take(values: Tensor, tracks: Tensor) -> Tensor:
    return values[torch.arange(len(values), device=values.device)[:, None], tracks]
