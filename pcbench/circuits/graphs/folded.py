"""A shorter upward pass, for complete rows of bits on the CPU, where no gradient is wanted.

A leaf's log value is linear in its bit. So a level's weighted terms are one sparse product with a
table of the bits and the sums below, and no leaf or small product is ever stored.
"""

from collections import Counter
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import torch
from torch import Tensor

from pcbench.circuits.graphs.levels import LN_2, Bags, Levels, dense_weights
from pcbench.circuits.leaves import BernoulliLeaves
from pcbench.models.density import LOG2_E

RULED_OUT = -1e30  # stands for log 0, which would turn a difference into NaN
# The most factors of a product that is written out in its users: if it has several, and if one.
SHARED_FACTORS, OWN_FACTORS = 8, 256


class _Group(NamedTuple):
    shape: tuple[int, int, int]  # blocks, and each one's sums and terms
    rows: slice  # of the table
    weights: slice
    apart: bool  # at most one term of each sum is possible


class Folded:
    """The table has each bit, its opposite, a row of ones, and then the stored units."""

    def __init__(self, levels: Levels, variable: Tensor, apart: list[bool] | None = None) -> None:
        """`variable` is that of each input, and `apart` says which units are deterministic."""
        self.variable, self.variables = variable, len(levels.wiring["leaves"])
        children, roots = levels.wiring["children"].tolist(), levels.roots.tolist()
        ends = pairwise(accumulate(levels.wiring["factors"].tolist(), initial=0))
        given, users = (children[start:stop] for start, stop in ends), Counter(children + roots)
        # A *source* is an input, then the row of ones, then a stored unit.
        written, one = [[unit] for unit in range(levels.inputs)], levels.inputs
        terms, weights, stored = list[list[int]](), list[int](), 1
        self.levels: list[list[_Group]] = []
        ends_of_levels = [0]
        for level in levels.levels:
            groups = []
            for (blocks, sums, size), units, _, own in level.groups:
                first = stored
                for unit in range(units.start, units.stop, sums):
                    block = [[s for u in next(given) for s in written[u]] for _ in range(size)]
                    most = SHARED_FACTORS if users[unit] > 1 else OWN_FACTORS
                    if size == 1 and len(block[0]) <= most:
                        written += block
                    else:
                        terms += block
                        written += [[one + stored + place] for place in range(sums)]
                        stored += sums
                lone = size > 1 and sums == 1
                weights += (
                    range(own.start, own.stop) if lone else [-1] * (len(terms) - len(weights))
                )
                if blocks := (stored - first) // sums:
                    rows = slice(2 * self.variables + first, 2 * self.variables + stored)
                    sure = apart is not None and all(apart[units])
                    groups.append(_Group((blocks, sums, size), rows, own, sure))
            if groups:
                self.levels.append(groups)
                ends_of_levels.append(len(terms))
        terms += [written[root] for root in roots]
        self.height, self.parts = 2 * self.variables + stored, [*ends_of_levels, len(terms)]
        self.weight = torch.tensor(weights + [-1] * len(roots))
        sources = torch.tensor(list(chain.from_iterable([one, *own] for own in terms)))
        self.terms = Bags.of(sources, torch.tensor([1 + len(own) for own in terms]))
        self._made: tuple[Tensor, Tensor, list[tuple[Tensor, Tensor, Tensor]]] | None = None

    @staticmethod
    def takes(x: Tensor, leaves: BernoulliLeaves, levels: Levels) -> bool:
        if leaves.training or not (x.is_cpu and x.dtype == torch.float32 and len(x)):
            return False
        tensors = (x, leaves.logits, levels.logits)
        wanted = torch.is_grad_enabled() and any(own.requires_grad for own in tensors)
        return not (wanted or x.sum().isnan())

    def __call__(self, x: Tensor, logits: Tensor, log_weights: Tensor) -> Tensor:
        """The roots' log values (n, roots), given the leaves' logits."""
        if self._made is None or self._made[0] is not logits or self._made[1] is not log_weights:
            self._made = logits, log_weights, self._products(logits.flatten(), log_weights)
        (*products, of_roots), (n, variables) = self._made[2], x.shape
        table = x.new_empty(self.height, n)
        table[:variables], table[2 * variables] = x.T, 1
        torch.sub(1, table[:variables], out=table[variables : 2 * variables])

        def times(rows: Tensor, starts: Tensor, factors: Tensor) -> Tensor:
            return torch.embedding_bag(table, rows, starts, per_sample_weights=factors)[0]

        for groups, product in zip(self.levels, products, strict=True):
            terms, start = times(*product), 0
            for (blocks, sums, size), rows, weights, apart in groups:
                own, out = terms.as_strided((blocks, size, n), (size * n, n, 1), start), table[rows]
                start += blocks * size * n
                if size == 1 or apart:
                    torch.amax(own, 1, out=out)
                    continue
                peak = own.amax(1, keepdim=True)
                own.sub_(peak).exp2_()
                if sums == 1:
                    torch.sum(own, 1, out=out).log2_().add_(peak[:, 0])
                else:
                    total = torch.bmm(dense_weights(log_weights[weights], blocks, sums), own)
                    torch.add(total.log2_(), peak, out=out.view_as(total))
        return times(*of_roots).T * LN_2

    def _products(self, logits: Tensor, log_weights: Tensor) -> list[tuple[Tensor, Tensor, Tensor]]:
        """For each level and the roots. An input reads the bit that makes it less likely, so all
        that is added up is negative, and no digits cancel."""
        ones, (sources, starts) = 2 * self.variables, self.terms
        indicators = logits.new_tensor([RULED_OUT, -RULED_OUT])
        logits = torch.cat([logits, indicators.repeat((len(self.variable) - len(logits)) // 2)])
        stored = torch.arange(ones, self.height)
        rows = torch.cat([self.variable + self.variables * (logits > 0), stored]).int()[sources]
        factors = torch.cat([logits.abs() * -LOG2_E, logits.new_ones(len(stored))])[sources]
        likelier = torch.cat([logits.abs().sigmoid().log(), logits.new_zeros(len(stored))])
        by_term = torch.cat([log_weights, log_weights.new_zeros(1)])[self.weight]
        factors[starts] = (self.terms.sums(likelier[:, None])[:, 0] + by_term) * LOG2_E
        edges = [*starts[self.parts[:-1]].tolist(), len(rows)]
        return [
            (rows[first:last], starts[start:stop] - first, factors[first:last])
            for (first, last), (start, stop) in zip(
                pairwise(edges), pairwise(self.parts), strict=True
            )
        ]
