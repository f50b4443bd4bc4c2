"""The least likelihood near a row, in a graph with indicators. docs/worst_case.md derives it.

For each unit and number of flips, a table holds a lower bound on the unit's log value at the points
that it calls possible. That is exact where the sums are deterministic. Whether the ball also holds
an impossible point is settled by counting the possible ones.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from pcbench.circuits.graphs.support import Pairs, Support
from pcbench.errors import NumericalError

TABLE_ELEMENTS = 2**24

Operation = Callable[..., Tensor]


@dataclass
class Search:
    pairs: Pairs
    support: Support
    log_weights: Tensor
    ends: Tensor  # (inputs, 2): each one's log value at 0 and at 1
    variable: Tensor  # (inputs,)
    free: Tensor  # (variables,): those that may flip

    def within(self, x: Tensor, h: int) -> tuple[Tensor, Tensor]:
        """For each root, a point that attains the bound if any does, and the bound:
        (roots, n, variables) and (roots, n)."""
        points, bounds = zip(*(self._within(rows, h) for rows in self._chunks(x, h)), strict=True)
        return torch.cat(points, 1), torch.cat(bounds, 1)

    def priced(self, x: Tensor, price: float) -> Tensor:
        """(roots, n): a bound on the log value plus `price` for each flip, over all points."""
        parts = []
        for rows in self._chunks(x, 0):
            kept, flipped = inputs = self._inputs(rows)
            least = self._least(kept.minimum(flipped + price)[None])[0, self.pairs.roots]
            whole, free = self._full_roots[:, None], int(self.free.sum())
            if free < min(63, len(self.free)) and not whole.all():  # fixed bits may bar each hole
                whole = whole | (self._counts(inputs.isfinite().sum(0)[None])[0] == 2**free)
            parts.append(least.where(whole, -torch.inf))
        return torch.cat(parts, 1)

    def _chunks(self, x: Tensor, h: int) -> tuple[Tensor, ...]:
        return tuple(x.split(max(1, TABLE_ELEMENTS // (self.pairs.one * (h + 1)))))

    @cached_property
    def _weights(self) -> Tensor:
        return self.pairs.by_term(self.log_weights)

    @cached_property
    def _full_roots(self) -> Tensor:
        return self.free.new_tensor([self.support.full[own] for own in self.pairs.roots.tolist()])

    def _within(self, x: Tensor, h: int) -> tuple[Tensor, Tensor]:
        table = self._least(_by_distance(self._inputs(x), h, torch.inf))
        bounds, distances = table[:, self.pairs.roots].min(0)
        points = torch.stack(
            [self._traced(x, table, *own) for own in zip(self.pairs.roots, distances, strict=True)]
        )
        for root in (~self._full_roots).nonzero()[:, 0].tolist():
            if (holed := self._has_hole(x, self.free.expand_as(x), h, root)).any():
                points[root, holed], bounds[root, holed] = self._hole(x[holed], h, root), -torch.inf
        return points, bounds

    def _inputs(self, x: Tensor, free: Tensor | None = None) -> Tensor:
        """(2, inputs, n): as they are, and flipped. What is impossible or barred is +inf."""
        zero, one = self.ends.nan_to_num(neginf=torch.inf).T[..., None]
        on = x.T.index_select(0, self.variable) == 1
        barred = ~(self.free[None] if free is None else free).T.index_select(0, self.variable)
        return torch.stack(
            [one.where(on, zero), zero.where(on, one).masked_fill(barred, torch.inf)]
        )

    def _least(self, inputs: Tensor) -> Tensor:
        full = self.support.full_terms.to(inputs.device)

        def summed(products: Tensor, terms: slice, units: slice) -> Tensor:
            products = products.add_(self._weights[terms].view(*products.shape[1:3], 1))
            if all(self.support.apart[units]):
                return products.amin(2)
            # Terms that are possible everywhere count at every point, so they add up.
            sure = products.masked_fill(~full[terms].view(*products.shape[1:3], 1), -torch.inf)
            return products.amin(2).maximum(sure.logsumexp(2))

        return self._table(inputs, (0, torch.inf), torch.add, torch.minimum, summed)

    def _has_hole(self, x: Tensor, free: Tensor, h: int, root: int) -> Tensor:
        """(n,): whether fewer points are known to be possible than the ball holds."""
        sizes = [[math.comb(n, d) for d in range(h + 1)] for n in free.sum(1).tolist()]
        if max(map(max, sizes), default=0) >= 2**63:
            raise NumericalError(f"At h={h}, the ball has too many points to count. Lower h.")
        counts = self._counts(_by_distance(self._inputs(x, free).isfinite().long(), h, 0))[:, root]
        return (counts.new_tensor(sizes).view(-1, h + 1) > counts.T).any(1)

    def _counts(self, inputs: Tensor) -> Tensor:
        """(distances, roots, n): at least so many points are possible, given the inputs' counts."""
        apart = self.free.new_tensor(self.support.apart)

        def summed(products: Tensor, terms: slice, units: slice) -> Tensor:
            return products.sum(2).where(apart[units, None], products.amax(2))

        return self._table(inputs, (1, 0), torch.mul, torch.add, summed)[:, self.pairs.roots]

    def _hole(self, x: Tensor, h: int, root: int) -> Tensor:
        """By bisection: the shortest run of first variables within which the ball still has a hole
        ends on a bit that must flip."""
        x, place = x.clone(), torch.arange(x.shape[1], device=x.device)
        high = place.new_full((len(x),), x.shape[1])
        for budget in range(h, 0, -1):
            low = torch.zeros_like(high)
            while (low < high).any():
                middle = (low + high) // 2
                holed = self._has_hole(x, self.free & (place < middle[:, None]), budget, root)
                low, high = low.where(holed, middle + 1).minimum(high), middle.where(holed, high)
            high = high - 1
            x, high = torch.where((place == high[:, None]) & self.free, 1 - x, x), high.clamp_min(0)
        return x

    def _table(
        self,
        inputs: Tensor,
        neutral: tuple[float, float],
        times: Operation,
        plus: Operation,
        summed: Callable[[Tensor, slice, slice], Tensor],
    ) -> Tensor:
        """(distances, units, n). `neutral` has the values that `times` and `plus` ignore."""
        pairs, (distances, _, n) = self.pairs, inputs.shape
        table = inputs.new_empty(distances, pairs.one + 1, n)
        table[:, : pairs.inputs], (table[0, -1], table[1:, -1]) = inputs, neutral
        for level in pairs.levels:
            left, right = (
                [plane.index_select(0, side[level.terms]) for plane in table]
                for side in (pairs.left, pairs.right)
            )
            products, option = (
                left[0].new_empty(distances, *left[0].shape),
                torch.empty_like(left[0]),
            )
            for distance, out in enumerate(products):
                times(left[0], right[distance], out=out)
                for spent in range(1, distance + 1):
                    plus(out, times(left[spent], right[distance - spent], out=option), out=out)
            for (blocks, _, size), units, own, _ in level.groups:
                terms = slice(level.terms.start + own.start, level.terms.start + own.stop)
                block = products[:, own].view(distances, blocks, size, n)
                table[:, units] = block[:, :, 0] if size == 1 else summed(block, terms, units)
        return table

    def _traced(self, x: Tensor, table: Tensor, root: Tensor, distance: Tensor) -> Tensor:
        """Follow the least term, and the least way to share its flips, down to the inputs."""
        pairs, points = self.pairs, x.clone()
        row, unit = torch.arange(len(x), device=x.device), root.expand(len(x))
        spent = torch.arange(len(table), device=x.device)
        while True:
            ended = (unit < pairs.inputs) & (distance > 0)
            at = row[ended], self.variable[unit[ended]]
            points[at] = 1 - x[at]
            going = (pairs.sizes[unit] > 0) & (distance > 0)
            row, unit, distance = row[going], unit[going], distance[going]
            if not len(row):
                return points
            sizes = pairs.sizes[unit]
            which, starts = torch.repeat_interleave(sizes), sizes.cumsum(0) - sizes
            term = torch.arange(len(which), device=x.device) + (pairs.first[unit] - starts)[which]
            rest, rows = distance[which, None] - spent, row[which, None]
            options = table[spent, pairs.left[term, None], rows]
            options = options + table[rest.clamp_min(0), pairs.right[term, None], rows]
            least, to_left = options.masked_fill(rest < 0, torch.inf).min(1)
            order = (least + self._weights[term]).argsort()
            best = order[which[order].argsort(stable=True)][starts]
            row, unit = row.repeat(2), torch.cat([pairs.left[term[best]], pairs.right[term[best]]])
            distance = torch.cat([to_left[best], distance - to_left[best]])


def _by_distance(inputs: Tensor, h: int, absent: float) -> Tensor:
    """An input is over one bit, so it has no point at a distance of two."""
    return torch.cat([inputs, inputs.new_full((h, *inputs.shape[1:]), absent)])[: h + 1]
