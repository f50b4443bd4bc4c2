"""The same bound for `prototypes`, by matrix products.

A unit there spans every variable, and its odds against the true class's tangent are linear. So it
can keep to the budget by itself, with no shared price. A quick bound serves for all of the rival's
units, and the exact one for the few that matter.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from pcbench.attacks.rules import SLACK
from pcbench.circuits.prototypes import Prototypes
from pcbench.circuits.tied import BinnedLeaves, LimitedLeaves, TiedGaussianLeaves
from pcbench.models.base import Model
from pcbench.models.density import log_sum_exp
from pcbench.proofs.ball import Ball
from pcbench.proofs.relaxation import Bound, Guess, Relaxation

PROVING_UNITS, TRAINING_UNITS = 12, 4  # that get the exact bound
PRICE_STEPS = 2
TINY = 1e-12


def relaxation_of(model: Model, ball: Ball) -> Relaxation:
    """Only the general one knows whole numbers and categories."""
    if not isinstance(model, Prototypes) or model.column_levels:
        return Relaxation(model)
    whole = isinstance(model.leaves, TiedGaussianLeaves) and bool(ball.rules.step.any())
    return Relaxation(model) if whole else Flat(model)


class _Space(NamedTuple):
    """A ball in the terms that the units are linear in. All are (n, variables)."""

    x: Tensor
    low: Tensor
    high: Tensor


class _Leads(NamedTuple):
    floor: Tensor  # (n,): the true class's tangent, at the row
    values: Tensor  # (n, units): the rival's units, at the row
    quick: Tensor  # like those: a bound on what each gains
    listed: Tensor  # (n, m): the units that end highest by that
    gains: Tensor  # (n, m): what those can gain
    shifts: Tensor  # (n, m, variables): and where


class _Classes:
    """Multiplies each row by a matrix of its own class."""

    def __init__(self, labels: Tensor, classes: int) -> None:
        self.labels, self.order = labels, labels.argsort()
        self.counts, self.back = labels.bincount(minlength=classes).tolist(), self.order.argsort()

    def times(self, rows: Tensor, matrices: Sequence[Tensor]) -> Tensor:
        parts = zip(rows.index_select(0, self.order).split(self.counts), matrices, strict=True)
        return torch.cat([own @ matrix for own, matrix in parts]).index_select(0, self.back)


class Flat(Relaxation):
    """Holds the parameters as they were when it was made."""

    together = priced = False
    temperature = 4.0

    def __init__(self, model: Prototypes) -> None:
        super().__init__(model)
        assert isinstance(model.leaves, TiedGaussianLeaves | LimitedLeaves)
        self.leaves, self.log_weights = model.leaves, model.log_weights()
        self.units = self.log_weights.shape[1]
        slopes, self.offsets = self.leaves.linear_form()
        self.slopes, self.constants = slopes.contiguous(), self.offsets.sum(1).view(-1, self.units)
        self.by_class = self.slopes.split(self.units)
        self.transposed = [own.T for own in self.by_class]
        self.squares = [own.detach() ** 2 for own in self.transposed]
        self.smooth = isinstance(self.leaves, TiedGaussianLeaves)

    def first_guess(self, ball: Ball, y: Tensor, rivals: Tensor) -> Guess:
        return Guess(ball.no_move(), torch.zeros_like(ball.h), torch.zeros_like(ball.h))

    def bound(self, ball: Ball, y: Tensor, rivals: Tensor, guess: Guess) -> Bound:
        floor, values, quick, listed, gains, shifts = self._leads(
            ball, y, rivals, guess, PROVING_UNITS
        )
        values = values + quick.scatter(1, listed, gains.minimum(quick.gather(1, listed)))
        flows = values.gather(1, listed).softmax(1)[:, None]
        mean, square = (flows @ shifts)[:, 0], (flows @ shifts**2)[:, 0]
        parts = [0 * mean, 0 * mean, square] if self.leaves.binary else [mean, square]
        return Bound(log_sum_exp(values, 1) - floor, torch.cat(parts, 1))

    def trainable(self, ball: Ball, y: Tensor, rivals: Tensor, guess: Guess) -> Tensor:
        """An estimate, in which the rival's other units gain what the listed ones do on average.
        It has the gradient of the flows."""
        leads = self._leads(ball, y, rivals, guess, TRAINING_UNITS)
        gains = leads.gains.mean(1, keepdim=True).expand_as(leads.values)
        return (
            log_sum_exp(leads.values + gains.scatter(1, leads.listed, leads.gains), 1) - leads.floor
        )

    def logits(self, x: Tensor) -> Tensor:
        """The model's, less a term that all classes share."""
        x = self.leaves.bits(x) if isinstance(self.leaves, BinnedLeaves) else x
        values = x.nan_to_num() @ self.slopes.T + self.log_weights.flatten()
        gaps = self.model.may_miss_values(x)
        values = values + (
            (~x.isnan()).to(x) @ self.offsets.T if gaps else self.constants.flatten()
        )
        return log_sum_exp(values.unflatten(1, (-1, self.units)), 2)

    def _leads(self, ball: Ball, y: Tensor, rivals: Tensor, guess: Guess, count: int) -> _Leads:
        own, rival = (_Classes(c, len(self.by_class)) for c in (y, rivals.int().argmax(1)))
        space, (shift, _, flips) = self._space(ball), ball.split(guess.anchor)
        anchor = flips * (space.low + space.high) if self.leaves.binary else shift
        values = self._values(own, space.x + anchor, ball)
        tangent = own.times(values.softmax(1), self.by_class)
        floor = log_sum_exp(values, 1) - (tangent * anchor).sum(1)
        values = self._values(rival, space.x, ball)
        with torch.no_grad():
            quick = self._quick_gains(rival, tangent, space, ball).expand_as(values)
        listed = (values + quick).topk(min(count, self.units), sorted=False).indices
        slopes = functional.embedding(rival.labels[:, None] * self.units + listed, self.slopes)
        slopes = slopes - tangent[:, None]
        shifts, spare = self._maximisers(slopes, space, ball)
        return _Leads(
            floor, values, quick, listed, torch.linalg.vecdot(slopes, shifts) + spare, shifts
        )

    def _space(self, ball: Ball) -> _Space:
        x = ball.x
        if self.smooth:
            return _Space(x.nan_to_num(), ball.low, ball.high)
        if isinstance(self.leaves, BinnedLeaves):
            slack = SLACK * ball.rules.step  # a whole number may be the middle, up to rounding
            ends = ball.low - slack * ball.low.ne(0), ball.high + slack * ball.high.ne(0)
            x, low, high = (self.leaves.bits(x + own).nan_to_num() for own in (0, *ends))
            return _Space(x, low - x, high - x)
        x = torch.where(ball.forced, 1 - x, x.nan_to_num())
        free = ball.allowed & ~ball.forced
        return _Space(x, -x * free, (1 - x) * free)

    def _values(self, classes: _Classes, x: Tensor, ball: Ball) -> Tensor:
        """(n, units) of each row's class."""
        values = classes.times(x, self.transposed) + self.log_weights[classes.labels]
        if not self.model.may_miss_values(ball.x):
            return values + self.constants[classes.labels]
        return values + classes.times((~ball.x.isnan()).to(x), self.offsets.T.split(self.units, 1))

    def _quick_gains(self, rival: _Classes, tangent: Tensor, space: _Space, ball: Ball) -> Tensor:
        """Over an ellipsoid that holds the ball; on bits, as if every flip gained the most."""
        if isinstance(self.leaves, LimitedLeaves) and self.leaves.binary:
            return (2 * self.leaves.limit() * (ball.h - ball.forced.sum(1)))[:, None]
        if self.smooth and ball.euclidean:
            centre = None
            axes = (ball.radius[:, None] * ball.rules.unit) ** 2
            axes = axes * (space.low.abs() + space.high.abs()).sign_()
        else:
            centre, half = (space.low + space.high) / 2, (space.high - space.low).clamp_min(0) / 2
            axes = half * half.sum(1, keepdim=True)
        squared = rival.times(axes, self.squares) - 2 * rival.times(axes * tangent, self.transposed)
        gains = (squared + (axes * tangent**2).sum(1, keepdim=True)).clamp_min(0).sqrt()
        if centre is None:
            return gains
        return gains + rival.times(centre, self.transposed) - (centre * tangent).sum(1, True)

    @torch.no_grad()
    def _maximisers(
        self, slopes: Tensor, space: _Space, ball: Ball
    ) -> tuple[Tensor, Tensor | float]:
        """For slopes (n, m, variables): the shifts, and what a unit's own price gives back."""
        low, high = space.low[:, None], space.high[:, None]
        if self.leaves.binary:
            left, way = (ball.h - ball.forced.sum(1))[:, None, None], low + high
            most = int(left.max().clamp(1, slopes.shape[2]))
            gains, bits = (slopes * way).topk(most)
            made = (gains > 0) & (torch.arange(most, device=gains.device) < left)
            return torch.zeros_like(slopes).scatter_(2, bits, made.to(slopes)).mul_(way), 0.0
        if not (self.smooth and ball.euclidean):
            return torch.where(slopes > 0, high, low), 0.0
        unit, radius = ball.rules.unit, ball.radius[:, None, None]
        way, low, high = slopes * unit, low / unit, high / unit
        time = radius / way.norm(dim=2, keepdim=True).clamp_min(TINY)
        shifts = (way * time).clamp_(low, high)
        for _ in range(PRICE_STEPS):
            time *= (radius / shifts.norm(dim=2, keepdim=True).clamp_min(TINY)).clamp(
                0.1, 10
            ) ** 1.2
            shifts = torch.mul(way, time, out=shifts).clamp_(low, high)
        spare = (radius**2 - shifts.norm(dim=2, keepdim=True) ** 2) / (2 * time).clamp_min(1e-30)
        return shifts.mul_(unit), spare[..., 0]
