"""A circuit's leaves, one factor at a time: how each unit's log value changes within a ball.

Results are shaped like the leaves' log values, (regions, units, n).
"""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from pcbench.circuits.categorical import CategoricalLeaves
from pcbench.circuits.latent import LatentCircuit
from pcbench.circuits.leaves import BernoulliLeaves, GaussianLeaves
from pcbench.circuits.mixed import MixedLeaves
from pcbench.circuits.slots import slot_product
from pcbench.data.preprocessing import BIT
from pcbench.models.changes import LOG_SEEN, LOG_UNSEEN, changes_of
from pcbench.proofs.ball import Ball, highest_shift

BARRED = -1e30  # finite, so that a product with zero is zero


class Factors(ABC):
    """Built for one ball, from the leaves' present parameters."""

    @abstractmethod
    def at(self, statistics: Tensor) -> Tensor:
        """The change at a point, or on average over points, with these statistics."""

    @abstractmethod
    def highest(self, less: Tensor) -> Tensor:
        """The most that it can exceed the separable function `less` by, in the unit's scope.

        The gradient by `less` is minus the statistics of the maximisers.
        """


def factors_of(circuit: LatentCircuit, ball: Ball) -> list[Factors]:
    leaves = circuit.leaves
    if isinstance(leaves, MixedLeaves):
        words: list[Factors] = [_Words(leaves.words, ball)]
        return [*words, _Numbers(leaves.numbers, ball)] if leaves.numbers else words
    if isinstance(leaves, GaussianLeaves):
        return [_Numbers(leaves, ball)]
    assert isinstance(leaves, BernoulliLeaves)
    return [_Bits(leaves, ball)]


class _InSlots(Factors):
    def __init__(self, leaves: GaussianLeaves | BernoulliLeaves, ball: Ball) -> None:
        self.ball, self.slots, self.slopes = ball, leaves.slots, leaves.terms()[0]
        self.x = ball.x.nan_to_num()

    def spread(self, by_variable: Tensor) -> Tensor:
        """(n, variables) to (regions, 1, width, n). Padding gets zeros."""
        table = functional.pad(by_variable.T, (0, 0, 0, 1))
        return torch.unflatten(table.index_select(0, self.slots.flatten()), 0, self.slots.shape)[
            :, None
        ]


class _Numbers(_InSlots):
    def at(self, statistics: Tensor) -> Tensor:
        shift, square, _ = self.ball.split(statistics)
        return slot_product(self.slopes, [shift, 2 * self.x * shift + square], self.slots)

    def highest(self, less: Tensor) -> Tensor:
        ball, (their_slope, their_curvature, _) = self.ball, self.ball.split(less)
        # In the leaves' own terms, a polynomial in the value rather than in the shift.
        theirs = their_slope - 2 * self.x * their_curvature, their_curvature
        x, step = self.spread(self.x), self.spread(ball.rules.step.to(less)[None])
        gains: Tensor = _HighestQuadratic.apply(
            *self.slopes.unflatten(2, (-1, 2)).permute(3, 0, 1, 2)[..., None].contiguous(),
            *map(self.spread, theirs),
            (x, self.spread(ball.low), self.spread(ball.high), step),
        )
        return gains


class _HighestQuadratic(torch.autograd.Function):
    """The largest tensors of a proof are here. A maximiser counts as constant in the gradient."""

    @staticmethod
    def forward(
        ctx: Any, linear: Tensor, square: Tensor, less: Tensor, less_square: Tensor, ends: Any
    ) -> Tensor:
        x, low, high, step = ends
        curvature = square - less_square
        slope = (linear - less).addcmul_(curvature, x, value=2)
        shift = highest_shift(slope, curvature, low, high, step)
        ctx.save_for_backward(shift, x)
        return slope.addcmul_(curvature, shift).mul_(shift).sum(2)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        shift, x = ctx.saved_tensors
        first = gradient[:, :, None] * shift
        second = torch.add(shift, x, alpha=2).mul_(first)
        wanted = ctx.needs_input_grad
        own = (part.sum(3, keepdim=True) if wanted[0] else None for part in (first, second))
        theirs = (-part.sum(1, keepdim=True) if wanted[2] else None for part in (first, second))
        return *own, *theirs, None


class _Bits(_InSlots):
    def at(self, statistics: Tensor) -> Tensor:
        flips = self.ball.split(statistics)[2]
        return slot_product(self.slopes, [flips * (1 - 2 * self.x)], self.slots)

    def highest(self, less: Tensor) -> Tensor:
        ball = self.ball
        theirs = self.spread(ball.split(less)[2] * ball.allowed)
        gains = torch.addcmul(-theirs, self.slopes[..., None], self.spread(self._way()))
        return gains.clamp_min(self.spread(ball.forced.to(less) * BARRED)).sum(2)

    def _way(self) -> Tensor:
        return (1 - 2 * self.x) * self.ball.allowed


class _Words(Factors):
    def __init__(self, leaves: CategoricalLeaves, ball: Ball) -> None:
        changes, x = changes_of(leaves.levels, ball.x.device), ball.x
        variable = leaves.feature_variable[leaves.line_feature]
        value = leaves.feature_value[leaves.line_feature]
        first = torch.searchsorted(changes.variable.contiguous(), variable)
        self.ball, self.leaves = ball, leaves
        self.change = first + value * (changes.levels[variable] != BIT)  # of each line
        held = (x[:, variable] == value).T[:, None]  # (lines, 1, n)
        table = leaves.terms()[0][..., None]
        novelty = changes.unseen(x)[:, variable].T[:, None].to(x) * (LOG_SEEN - LOG_UNSEEN)
        present = self._summed(table * held, leaves.line_place, leaves.places)
        self.open = ball.allowed[:, self.change].T[:, None] & ~held
        self.steps = (table - present[leaves.line_place] + novelty) * self.open
        line = variable.new_empty(leaves.places).scatter_(
            0, leaves.line_place, torch.arange(len(variable), device=x.device)
        )
        self.place_region, self.stay = leaves.line_region[line], ball.forced[:, variable[line]]

    def at(self, statistics: Tensor) -> Tensor:
        made = self.ball.split(statistics)[2][:, self.change].T[:, None]
        return self._summed(self.steps * made, self.leaves.line_region, len(self.leaves.holds))

    def highest(self, less: Tensor) -> Tensor:
        theirs = self.ball.split(less)[2][:, self.change].T[:, None]
        gains = self.steps - theirs.masked_fill(~self.open, -BARRED)
        staying = (self.stay.T[:, None].to(less) * BARRED).expand(-1, gains.shape[1], -1)
        place = self.leaves.line_place[:, None, None].expand_as(gains)
        best = staying.scatter_reduce(0, place, gains, "amax")
        return self._summed(best, self.place_region, len(self.leaves.holds))

    @staticmethod
    def _summed(values: Tensor, index: Tensor, size: int) -> Tensor:
        return values.new_zeros(size, *values.shape[1:]).index_add(0, index, values)
