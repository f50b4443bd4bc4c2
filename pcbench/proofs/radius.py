"""The largest ball around each row in which no rival can take the lead.

Each row has a list of *parts*: a rival, and a piece of the space around the row. A part has a
proven radius of its own, and the row's is the least. Each pass tries a larger radius for that
weakest part and improves its guess. A part that makes no more headway is cut in two.
"""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from pcbench.attacks.rules import SLACK
from pcbench.proofs.ball import Ball
from pcbench.proofs.relaxation import Bound, Guess, Relaxation, improved
from pcbench.proofs.rounding import Rounding

CLOSE_ENOUGH = 0.99  # of the distance found
HEADWAY = 1.01
PATIENCE = 3  # passes without headway before a part is cut
LAST_PATIENCE = 30  # before a row is given up, where nothing is cut
PASSES_A_RIVAL = 2  # beside those that the caller grants
PASSES_A_CUT = 4
MOST_CUT_VARIABLES = 100  # among more, one cut changes next to nothing
LEAST_USE = 0.1  # of a change, by the maximisers, for it to be cut on before any number
FARTHEST = 1e4
LEAST_RATE = 0.04
NEARLY = 1 - 1e-4  # attacks measure distances in float32


def proven_radius(
    relaxation: Relaxation,
    rounding: Rounding,
    ball: Ball,
    logits: Tensor,
    h: int | None,
    found: Tensor,
    passes: int,
    budget: float = 0,
) -> Tensor:
    """(n,): no point nearer than this has another prediction, with up to h changes. Without `h`,
    the distance is the number of changes. `found` is the distance of a known such point.
    A `budget` is the distance that matters most."""
    cuts = passes // PASSES_A_CUT if ball.x.shape[1] <= MOST_CUT_VARIABLES else 0
    parts = _Parts(relaxation, rounding, ball, logits, h, found, cuts)
    if budget:
        parts.try_out(budget if h is None else budget / NEARLY**2)
    rows = torch.arange(len(found), device=found.device)
    for _ in range(passes + PASSES_A_RIVAL * (logits.shape[1] - 1)):
        proven, weakest = parts.proven[rows].min(1)
        going = (proven < parts.goal[rows]) & (parts.misses[rows, weakest] < LAST_PATIENCE)
        rows, weakest = rows[going], weakest[going]
        if not len(rows):
            break
        parts.advance(rows, weakest)
    return parts.proven.amin(1) * (1 if h is None else NEARLY)


class _Parts:
    """Its tables are (n, parts, …). An unused part has an infinite radius."""

    def __init__(
        self,
        relaxation: Relaxation,
        rounding: Rounding,
        ball: Ball,
        logits: Tensor,
        h: int | None,
        found: Tensor,
        cuts: int,
    ) -> None:
        self.relaxation, self.rounding, self.ball, self.h = relaxation, rounding, ball, h
        self.y, (n, self.classes) = logits.argmax(1), logits.shape
        self.gaps, size = logits.amax(1, keepdim=True) - logits, self.classes + cuts

        def table(by_row: Tensor) -> Tensor:
            return by_row[:, None].repeat(1, size, *[1] * (by_row.ndim - 1))

        self.pieces = {
            name: table(getattr(ball, name)) for name in ("low", "high", "allowed", "forced")
        }
        self.guess = Guess(table(ball.no_move()), table(ball.h), table(ball.h))
        self.rival = torch.arange(size, device=found.device).repeat(n, 1)
        unused = (self.rival >= self.classes) | (self.rival == self.y[:, None])
        self.proven = table(ball.h + (h is None)).masked_fill(unused, torch.inf)
        self.age, self.misses = torch.zeros_like(self.rival), torch.zeros_like(self.rival)
        self.used = torch.full_like(self.y, self.classes)
        if h is None:
            changeable = torch.zeros_like(ball.x).index_add(
                1, ball.rules.changes.variable, ball.allowed.to(found)
            )
            self.whole, self.goal, beyond = (changeable > 0).sum(1).to(found), found, found
        else:
            reach = ball.high.maximum(-ball.low)  # a whole step may be rounded to just beyond it
            reach = (reach + 2 * SLACK * ball.rules.step * (reach > 0)) / ball.rules.unit
            self.whole = reach.norm(2 if ball.euclidean else torch.inf, 1) / NEARLY
            self.goal, beyond = (CLOSE_ENOUGH * found).clamp_max(FARTHEST), found * HEADWAY
        # The first trial holds the point found, so a bound that is wrong there shows itself.
        self.limit = beyond.minimum(self.whole).clamp(1e-9, FARTHEST)
        self.trial = table(self.limit.where(found.isfinite(), self.limit.clamp_max(1)))

    def try_out(self, radius: float) -> None:
        """For every rival. A search with few passes may stop short of a radius that one proves."""
        first = self.trial.clone()
        for rival in range(self.classes):
            (rows,) = ((self.y != rival) & (radius < self.limit)).nonzero(as_tuple=True)
            if len(rows):
                self.trial[rows, rival] = radius
                self.advance(rows, torch.full_like(rows, rival))
        self.trial, self.age, self.misses = first, 0 * self.age, 0 * self.misses

    def advance(self, rows: Tensor, part: Tensor) -> None:
        at, y = (rows, part), self.y[rows]
        trial, proven, age = self.trial[at], self.proven[at], self.age[at]
        piece = replace(self.ball[rows], **{name: own[at] for name, own in self.pieces.items()})  # type: ignore[arg-type]
        trial = trial.floor().maximum(proven) if self.h is None else trial
        ball = piece.within(0, trial) if self.h is None else piece.within(trial, self.h)
        rivals = functional.one_hot(self.rival[at], self.classes).bool()
        guess = Guess(*(own[at] for own in self.guess))
        if (new := age == 0).any():
            first = self.relaxation.first_guess(ball[new], y[new], rivals[new])
            for own, values in zip(guess, first, strict=True):
                own[new] = values
        empty, found = ball.is_empty(), self.relaxation.bound(ball, y, rivals, guess)
        lead = (found.lead + self.rounding.of_a_lead(ball)).nan_to_num(torch.inf)
        lead = lead.masked_fill(empty, -torch.inf)
        rate = (1 / (age + 2)).clamp_min(LEAST_RATE).to(lead) * ~empty
        found = Bound(lead, found.statistics.nan_to_num(0, 0, 0))
        for own, values in zip(self.guess, improved(guess, ball, found, rate), strict=True):
            own[at] = values
        self._record(at, trial, lead, guess.square_price * ball.euclidean * self.relaxation.priced)
        self.age[at] += 1
        stuck = (self.misses[at] >= PATIENCE) & (self.used[rows] < self.rival.shape[1]) & ~empty
        if stuck.any():
            self._cut(rows[stuck], part[stuck], ball[stuck])

    def _record(
        self, at: tuple[Tensor, Tensor], trial: Tensor, lead: Tensor, price: Tensor
    ) -> None:
        rows, before, holds = at[0], self.proven[at], lead < 0
        if self.h is None:
            proven = (trial + 1).where(holds, before)
        else:  # a smaller ball gets less of the charge back
            shorter = (trial**2 - lead / price).clamp_min(0).sqrt().nan_to_num(0)
            proven = trial.where(holds, shorter).maximum(before)
        self.proven[at] = proven.masked_fill(holds & (trial >= self.whole[rows]), torch.inf)
        waiting = (proven == 0) & (self.age[at] < 2 * PATIENCE)
        self.misses[at] = (self.misses[at] + 1) * ~((proven > HEADWAY * before) | waiting)
        # The lead grows with the radius, somewhat faster than in proportion.
        gap = self.gaps[rows, self.rival[at]]
        estimate = trial * (gap / (gap + lead).clamp_min(1e-30)).clamp(0.01, 4) ** 0.7
        lower = estimate.clamp(proven.lerp(trial, 0.2), proven.lerp(trial, 0.8))
        following = estimate.where(holds, lower).maximum(proven * HEADWAY**1.5)
        self.trial[at] = following.minimum(self.limit[rows]).clamp_min(1e-9)

    def _cut(self, rows: Tensor, part: Tensor, ball: Ball) -> None:
        """On the change that the maximisers use most, or else the number on which they differ
        most. The old part goes without that change, or keeps the lower half."""
        half = self.used[rows]
        self.age[rows, part], self.misses[rows, part] = 1, 0
        progress = self.rival, self.proven, self.trial, self.age
        for own in (*self.pieces.values(), *self.guess, *progress):
            own[rows, half] = own[rows, part]
        self.used[rows] += 1
        mean, square, made = ball.split(self.guess.anchor[rows, part])
        variable, moves = ball.rules.changes.variable, (ball.low < ball.high).any(1)
        made = made.masked_fill(~ball.allowed | ball.forced[:, variable], -1)
        use, change = functional.pad(made, (0, 1), value=-1).max(1)

        by_change = (use > LEAST_USE) | ((use >= 0) & ~moves)
        row, old, new, change = (own[by_change] for own in (rows, part, half, change))
        self.pieces["allowed"][row, old, change] = False
        self.pieces["allowed"][row, new] &= variable != variable[change, None]
        self.pieces["allowed"][row, new, change] = True
        self.pieces["forced"][row, new, variable[change]] = True

        cuts = rows, part, half, *_number_to_cut(ball, mean, square)
        row, old, new, number, cut = (own[moves & ~by_change] for own in cuts)
        self.pieces["high"][row, old, number] = self.pieces["low"][row, new, number] = cut


def _number_to_cut(ball: Ball, mean: Tensor, square: Tensor) -> tuple[Tensor, Tensor]:
    """Which one, and at what shift: near the maximisers' mean, and between whole numbers."""
    spread = (square - mean**2) / ball.rules.unit**2
    number = spread.masked_fill(ball.low >= ball.high, -torch.inf).argmax(1)
    low, high, mean = (own.gather(1, number[:, None])[:, 0] for own in (ball.low, ball.high, mean))
    cut, step = mean.clamp(low.lerp(high, 0.25), low.lerp(high, 0.75)), ball.rules.step[number]
    return number, torch.where(step > 0, ((cut / step).floor() + 0.5) * step, cut)
