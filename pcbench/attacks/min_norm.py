"""The closest misclassified point, sought from many starts at once.

A *track* follows the boundary between the true class and one rival. Each step slides along that
boundary towards x, and a Newton step returns to it. Only the ratio of a margin to its gradient
enters, so the scale of the logits does not matter. The least promising tracks are dropped early.

A track ends in the nearest local optimum, and a circuit over many variables has one for each set
of leaves that may switch. So more tracks start where runs of projected descent end, whose gradients
are taken under fading noise and see past those optima.
"""

import math
from itertools import cycle, islice
from typing import NamedTuple

import torch
from torch import Tensor

from pcbench.attacks.descent import Step, closest_rivals, descend, lead_over, shrunk, take
from pcbench.attacks.threat import Oracle, Threat

RIVALS = 9  # tracks that start from x
ANCHORS = 18  # training rows to which the way is searched for a boundary
# A stage says how many tracks or runs a row keeps, and for which share of `steps`. In ℓ∞ a track is
# slower to show its promise.
OPENING = {2: ((27, 0.2), (12, 0.2)), math.inf: ((24, 0.28), (8, 0.3))}
DESCENT = ((18, 0.3), (9, 0.2))
SETTLING = ((9, 0.08), (4, 0.16))
CLOSING = ((2, 0.5),)
# A row gets rounds of descent and settling until so many have ended this near its best point.
CONFIRMATIONS, AGREEMENT = 2, 1.005
STEPS_A_ROUND = 6  # `steps` over this is the most rounds
LEADERS = 8  # tracks that are kept; the descents aim at their rivals, and at every close one
# These shrink from the first value to the last, as shares of the distance found so far.
REACH = (0.5, 0.05)  # the longest step
OVERSHOOT = (0.03, 0.0005)  # how far beyond the boundary a step aims
DESCENT_LENGTH = {2: (3.0, 0.5), math.inf: (1.0, 0.25)}
DESCENT_RADIUS = {2: (2.0, 0.9), math.inf: (1.2, 1.0)}
# Its length at a descent's first step, in one round after another. It fades to zero.
NOISE = {2: (9.0, 5.0, 7.0), math.inf: (0.5, 1.0)}

Stages = tuple[tuple[int, float], ...]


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

    def of_rows(self, rows: Tensor) -> "_Best":
        part = _Best(self.oracle, self.x[rows, 0], self.y[rows, 0], self.threat)
        part.point, part.distance = self.point[rows], self.distance[rows]
        return part

    def scale(self) -> Tensor:
        """(n, 1): the distance found so far, or else the widest there is."""
        spans, free = self.threat.bounds.diff(dim=0), self.threat.free
        return self.distance.minimum(self.threat.length(spans if free is None else spans * free))

    def unrecorded(self, points: Tensor) -> Tensor:
        """For points that may lie out of bounds."""
        return torch.unflatten(self.oracle(points.flatten(0, 1)), 0, points.shape[:2])

    def logits(self, points: Tensor) -> Tensor:
        logits = self.unrecorded(points)
        distances = self.threat.length(points.detach() - self.x)
        distance, at = distances.masked_fill(logits.argmax(2) == self.y, torch.inf).min(1, True)
        closer = (distance < self.distance)[..., None]
        self.point = torch.where(closer, take(points.detach(), at), self.point)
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
    noise = torch.Generator().manual_seed(threat.seed)
    tracks = _follow(_starts(best), best, _counts(OPENING[threat.norm], steps), 0, 0.5)
    tracks = _most_promising(tracks, LEADERS)
    confirmed = torch.zeros_like(y)
    for size in islice(cycle(NOISE[threat.norm]), steps // STEPS_A_ROUND):
        rows = (confirmed < CONFIRMATIONS).nonzero()[:, 0]
        if not len(rows):
            break
        part, old = best.of_rows(rows), _Tracks(*(values[rows] for values in tracks))
        restarted = _restarts(old, part, _counts(DESCENT, steps), size, noise)
        new = _follow(restarted, part, _counts(SETTLING, steps), 0.6, 0.9)
        gain = old.promise[:, 0] / new.promise.amin(1)
        confirmed[rows] = (confirmed[rows] + (gain * AGREEMENT > 1)) * (gain < AGREEMENT)
        best.point[rows], best.distance[rows] = part.point, part.distance
        joined = _Tracks(*(torch.cat(both, 1) for both in zip(old, new, strict=True)))
        for values, kept in zip(tracks, _most_promising(joined, old.rival.shape[1]), strict=True):
            values[rows] = kept
    _follow(tracks, best, _counts(CLOSING, steps), 0.5, 1)
    best.bisect(best.point.lerp(best.x, 0.05), best.point, steps=7)
    return best.point[:, 0]


def _most_promising(tracks: _Tracks, count: int, judge: _Tracks | None = None) -> _Tracks:
    kept = (judge or tracks).promise.argsort(dim=1, stable=True)[:, :count]
    return _Tracks(*(take(values, kept) for values in tracks))


def _counts(stages: Stages, steps: int) -> list[int]:
    return [count for count, share in stages for _ in range(math.ceil(share * steps))]


def _follow(tracks: _Tracks, best: _Best, counts: list[int], first: float, last: float) -> _Tracks:
    """A step for each of `counts`, with the progress going from `first` to `last`. Returns the
    tracks that last, each where it was the most promising."""
    peaks = tracks
    for step, count in enumerate(counts):
        if count < tracks.rival.shape[1]:
            tracks, peaks = _most_promising(tracks, count, peaks), _most_promising(peaks, count)
        moved = _advance(tracks, best, first + (last - first) * step / max(1, len(counts) - 1))
        better = (moved.promise < peaks.promise) | (step == 0)
        judged = tracks._replace(promise=moved.promise)
        peaks = _Tracks(*(_where(better, *pair) for pair in zip(judged, peaks, strict=True)))
        tracks = moved
    best.logits(tracks.point)
    return peaks


def _restarts(
    tracks: _Tracks, best: _Best, counts: list[int], size: float, noise: torch.Generator
) -> _Tracks:
    """All rows get the same noise, so that a row's result does not depend on its batch."""
    x, threat = best.x, best.threat
    close = closest_rivals(best.unrecorded(x)[:, 0], best.y, RIVALS)
    rival = torch.cat([close, tracks.rival[:, torch.arange(counts[0]) % tracks.rival.shape[1]]], 1)
    rival = rival[:, : counts[0]]
    free = torch.ones_like(x[0, 0]) if threat.free is None else threat.free
    size /= (
        math.sqrt(x.shape[2] if threat.free is None else int(free.sum())) if threat.norm == 2 else 1
    )
    schedule = []
    for step, count in enumerate(counts):
        progress = step / (len(counts) - 1)
        drawn = torch.randn(count, x.shape[2], generator=noise).to(x) * size * (1 - progress) * free
        length = shrunk(DESCENT_LENGTH[threat.norm], progress)
        schedule.append(Step(count, length, shrunk(DESCENT_RADIUS[threat.norm], progress), drawn))
    shift = torch.zeros_like(x).expand(-1, counts[0], -1)
    return _new_tracks(
        *descend(best.unrecorded, x, best.y, rival, shift, best.scale(), threat, schedule), best
    )


def _new_tracks(point: Tensor, rival: Tensor, best: _Best) -> _Tracks:
    promise = best.threat.length(point - best.x)
    return _Tracks(point, rival, torch.full_like(point, 0.5), torch.zeros_like(point), promise)


def _starts(best: _Best) -> _Tracks:
    """From x towards its closest rivals, and from the boundary on the way to nearby anchors."""
    x, y, threat = best.x, best.y, best.threat
    rival = closest_rivals(best.logits(x)[:, 0], y, RIVALS)
    rivals = rival.shape[1]

    anchors, classes, distances = threat.starts(best.oracle, x[:, 0], y[:, 0])
    # The nearest of every class come first, since the nearest overall are often of one class.
    first = torch.zeros_like(distances, dtype=torch.bool)
    for predicted in range(best.oracle.classes):
        own = distances.masked_fill(classes != predicted, torch.inf)
        first |= (own == own.amin(1, keepdim=True)) & own.isfinite()
    ranks = torch.where(first, distances / 3, distances)
    nearest = ranks.topk(min(ANCHORS, anchors.shape[1]), largest=False).indices
    usable = distances.gather(1, nearest).isfinite()
    ends = take(anchors, nearest).where(usable[..., None], x)
    boundary = best.bisect(x.expand_as(ends), ends, steps=5)
    crossed = best.logits(boundary).scatter(2, y[..., None].expand(*usable.shape, 1), -torch.inf)

    point = torch.cat([x.expand(-1, rivals, -1), boundary], 1)
    tracks = _new_tracks(point, torch.cat([rival, crossed.argmax(2)], 1), best)
    tracks.promise[:, rivals:].masked_fill_(~usable, torch.inf)
    return tracks


def _advance(tracks: _Tracks, best: _Best, progress: float) -> _Tracks:
    x, threat, point = best.x, best.threat, tracks.point
    normal, gap = _linearise(tracks, best)
    distance = threat.length(point - x)
    promise = distance + gap * torch.where(gap > 0, 1.5, 0.5)
    scale = best.scale()
    gap = gap + shrunk(OVERSHOOT, progress) * torch.minimum(scale, distance + gap.abs())

    def onto_boundary(start: Tensor) -> Tensor:
        return _project(start, normal, gap + (normal * (start - point)).sum(2), threat)

    slide = onto_boundary(x) - point
    # A variable that turns back has passed its best value, so it slows down.
    pace = torch.where(slide * tracks.slide < 0, tracks.pace / 2, tracks.pace * 1.2).clamp_max(0.8)
    move = onto_boundary(point + pace * slide) - point
    reach = shrunk(REACH, progress) * scale
    move *= (reach / threat.length(move)).clamp_max(1).nan_to_num(0)[..., None]
    return _Tracks((point + move).clamp(*threat.bounds), tracks.rival, pace, slide, promise)


def _linearise(tracks: _Tracks, best: _Best) -> tuple[Tensor, Tensor]:
    """The margin's gradient at unit dual norm, and the signed distance to its tangent's zero."""
    lead, gradient = lead_over(best.logits, tracks.point, best.y, tracks.rival)
    gradient = gradient.double()  # squares of a faint gradient underflow in float32
    slope = torch.linalg.vector_norm(gradient, 2 if best.threat.norm == 2 else 1, dim=2)
    gap = (lead / slope).nan_to_num(1e9).clamp(-1e9, 1e9)
    return (gradient / slope[..., None]).nan_to_num(0).to(lead), gap.to(lead)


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


def _where(tracks: Tensor, new: Tensor, old: Tensor) -> Tensor:
    return new.where(tracks if new.ndim == 2 else tracks[..., None], old)
