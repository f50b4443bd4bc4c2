"""The points that a proof must cover, and functions of one variable at a time over them.

A point is described by its *statistics*: each number's shift from the row, the squares of those
shifts, and a 1 for each change that was made. A separable function is a coefficient for each.
"""

from dataclasses import dataclass, fields, replace
from typing import NamedTuple, Self

import torch
from torch import Tensor

from pcbench.attacks.rules import SLACK, Rules
from pcbench.data.preprocessing import BIT

BISECTIONS = 12


class Prices(NamedTuple):
    """What a maximum is charged, in nats, in place of keeping to a budget. Both are (n,)."""

    square: Tensor  # for each squared unit of shift; 0 in ℓ∞
    change: Tensor


@dataclass(frozen=True)
class Ball:
    """Around each row, or a part of that. `within` sets its size."""

    rules: Rules
    euclidean: bool
    x: Tensor  # (n, variables)
    low: Tensor  # like x: the least and greatest shift; 0 for all but the numbers that may move
    high: Tensor
    allowed: Tensor  # (n, changes)
    forced: Tensor  # like x: the bits and categories that must change
    radius: Tensor  # (n,), in the threat's units
    h: Tensor  # (n,)

    @classmethod
    def around(cls, x: Tensor, rules: Rules, bounds: Tensor | None, norm: float) -> Self:
        """A row that lies outside the `bounds` (2, variables) may stay where it is."""
        moves, zero = rules.movable & ~x.isnan(), x.new_zeros(len(x))
        low, high = (x.new_tensor([[-torch.inf], [torch.inf]]) if bounds is None else bounds).to(x)
        low, high = (low - x).clamp_max(0).where(moves, 0), (high - x).clamp_min(0).where(moves, 0)
        allowed = ~rules.changes.idle(x)
        if rules.allowed is not None:
            allowed &= rules.allowed
        return cls(rules, norm == 2, x, low, high, allowed, torch.zeros_like(moves), zero, zero)

    def within(self, radius: Tensor | float, h: Tensor | float) -> Self:
        radius, h = (torch.zeros_like(self.radius) + own for own in (radius, h))
        reach, step = radius[:, None] * self.rules.unit, self.rules.step.to(self.x)
        low, high = self.low.maximum(-reach), self.high.minimum(reach)
        if step.any():
            low = torch.where(step > 0, (low / step - SLACK).ceil() * step, low)
            high = torch.where(step > 0, (high / step + SLACK).floor() * step, high)
        spare = (self.forced.sum(1) < h)[:, None] | self.forced[:, self.rules.changes.variable]
        return replace(self, low=low, high=high, allowed=self.allowed & spare, radius=radius, h=h)

    def by_row(self) -> dict[str, Tensor]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: own for name, own in values.items() if isinstance(own, Tensor)}

    def __getitem__(self, rows: Tensor) -> Self:
        return replace(self, **{name: own[rows] for name, own in self.by_row().items()})  # type: ignore[arg-type]

    def is_empty(self) -> Tensor:
        """(n,): a part may lie wholly outside the budget."""
        nearest = self.low.clamp_min(0) + self.high.clamp_max(0)
        beyond = self.euclidean & (self.squared_length(nearest**2) > self.radius**2)
        return beyond | (self.low > self.high).any(1) | (self.forced.sum(1) > self.h)

    def split(self, statistics: Tensor) -> tuple[Tensor, ...]:
        """(n, statistics) to its shifts, squares and changes."""
        return statistics.tensor_split([self.x.shape[1], 2 * self.x.shape[1]], 1)

    def no_move(self) -> Tensor:
        """The statistics of the rows themselves."""
        return self.x.new_zeros(len(self.x), 2 * self.x.shape[1] + self.allowed.shape[1])

    def point(self, statistics: Tensor) -> Tensor:
        """Like x, for the statistics of a single point."""
        shift, _, made = self.split(statistics)
        changes = self.rules.changes
        value = torch.where(changes.code == BIT, 1 - self.x[:, changes.variable], changes.code)
        new = torch.full_like(self.x, -1).scatter_reduce(
            1, changes.variable.expand_as(made), value.where(made > 0, -1), "amax"
        )
        return new.where(new >= 0, self.x + shift)

    def squared_length(self, squares: Tensor) -> Tensor:
        return (squares / self.rules.unit**2).sum(1)

    def charges(self, prices: Prices) -> tuple[Tensor, Tensor]:
        """Their coefficients (n, statistics), and the most that they come to in the ball (n,)."""
        square = prices.square[:, None] / self.rules.unit**2
        change = prices.change[:, None].expand_as(self.allowed)
        refund = prices.square * self.radius**2 + prices.change * self.h
        return torch.cat([torch.zeros_like(square), square, change], 1), refund

    @torch.no_grad()
    def maximise(self, coefficients: Tensor) -> tuple[Tensor, Tensor, Prices]:
        """An upper bound on a separable function (n,), statistics that come near it, and the
        prices that keep those to the budgets. Forced changes count as optional."""
        slope, curvature, steps = self.split(coefficients)
        price, step = torch.zeros_like(self.radius), self.rules.step.to(self.x)

        def shifts(price: Tensor) -> Tensor:
            charged = curvature - price[:, None] / self.rules.unit**2
            return highest_shift(slope, charged, self.low, self.high, step)

        if self.euclidean:  # at `price`, they are sure to be short enough
            below = price
            steepness = (slope * self.rules.unit * (self.low < self.high)).norm(dim=1)
            price = (curvature * self.rules.unit**2 * (self.low < self.high)).amax(1).clamp_min(0)
            price = price + steepness / self.radius.clamp_min(1e-12)
            for _ in range(BISECTIONS):
                middle = (below + price) / 2
                short = self.squared_length(shifts(middle) ** 2) <= self.radius**2
                below, price = below.where(short, middle), middle.where(short, price)
        shift, (made, last) = shifts(price), self._best_changes(steps)
        statistics = torch.cat([shift, shift**2, made], 1)
        unspent = price * (self.radius**2 - self.squared_length(shift**2))
        return (coefficients * statistics).sum(1) + unspent, statistics, Prices(price, last)

    def gains(self, steps: Tensor) -> Tensor:
        """Like x: the most that a change of each variable gains, by `steps` (n, changes)."""
        variable = self.rules.changes.variable.expand_as(steps)
        return torch.zeros_like(self.x).scatter_reduce(1, variable, steps * self.allowed, "amax")

    def _best_changes(self, steps: Tensor) -> tuple[Tensor, Tensor]:
        """The h best, of different variables, and what the least of those gains."""
        if not steps.shape[1]:
            return steps, torch.zeros_like(self.h)
        variable = self.rules.changes.variable.expand_as(steps)
        steps, best = steps * self.allowed, self.gains(steps)
        gains, order = best.sort(dim=1, descending=True)
        made = (order.argsort(1) < self.h[:, None]).gather(1, variable)
        made = (made & (steps == best.gather(1, variable)) & (steps > 0)).to(steps)
        ties = torch.zeros_like(best).scatter_add(1, variable, made).gather(1, variable)
        last = (self.h.long() - 1).clamp(0, gains.shape[1] - 1)
        return made / ties.clamp_min(1), gains.gather(1, last[:, None])[:, 0]


@torch.no_grad()
def highest_shift(
    slope: Tensor, curvature: Tensor, low: Tensor, high: Tensor, step: Tensor
) -> Tensor:
    """Where slope·t + curvature·t² is highest between two ends; a multiple of `step`, unless 0."""
    middle = (low + high) / 2
    rise = torch.addcmul(slope, curvature, 2 * middle)
    # Unless it bends down, this is infinite, and so picks the higher end.
    shift = rise.div_(curvature.clamp_max(0).abs_().mul_(2)).nan_to_num_(torch.inf).add_(middle)
    shift = shift.clamp_(low, high)
    return torch.where(step > 0, (shift / step).round_() * step, shift) if step.any() else shift
