"""Which rows each unit of a graph with indicators calls possible, whatever the weights."""

from itertools import combinations

import torch
from torch import Tensor
from torch.nn import functional

from pcbench.circuits.graphs.levels import Levels

MOST_COMPARISONS = 5_000_000  # beyond them, a sum does not count as deterministic
DEEPEST = 40  # of a comparison, which recurses


class _TooDeep(Exception):
    """Its arguments are two units to compare first."""


class Pairs:
    """The terms as pairs of units. The unit after the last stands for 1, and pads a lone factor."""

    def __init__(self, levels: Levels, device: torch.device) -> None:
        self.levels, self.inputs, self.one = levels.levels, levels.inputs, levels.units
        self.roots = torch.tensor(levels.wiring["roots"])
        factors, children = levels.wiring["factors"], levels.wiring["children"]
        last = factors.cumsum(0) - 1
        self.left = children[last - factors + 1].long()
        self.right = children[last].long().where(factors == 2, self.one)
        shapes = [group.shape for level in self.levels for group in level.groups]
        sizes = [0] * self.inputs + [terms for blocks, _, terms in shapes for _ in range(blocks)]
        self.sizes = torch.tensor([*sizes, 0])  # each unit's number of terms
        self.first = self.sizes.cumsum(0) - self.sizes
        self.owner = torch.repeat_interleave(self.sizes)
        self._weighted = (self.sizes[self.owner] > 1).nonzero()[:, 0]
        both = torch.cat([self.left + self.right, self.roots + self.one])
        parts = [slice(0, self.inputs), *(level.units for level in self.levels)]
        # For each of `Levels.bags`' terms that hold a unit: which of the level's units that is,
        # and the term's other factor.
        self.siblings = {}
        for units, holders in zip(parts, levels.bags(both.device)[1], strict=True):
            starts = functional.pad(holders.starts, (0, 1), value=len(holders.rows))
            unit = torch.repeat_interleave(starts.diff().long())
            other = both[holders.rows] - unit - units.start
            self.siblings[units.start] = unit.to(device), other.to(device)
        vars(self).update({k: v.to(device) for k, v in vars(self).items() if isinstance(v, Tensor)})

    def by_term(self, log_weights: Tensor) -> Tensor:
        return log_weights.new_zeros(len(self.left)).index_copy_(0, self._weighted, log_weights)


class Support:
    """A sum is *deterministic* if no row is possible under two of its terms, and *full* if it calls
    every row possible. Each is claimed only where it is proven.

    Two sums are compared term by term, and two products factor by factor. That settles every
    circuit whose products split their scopes alike, as a PSDD's do, and every decision tree.
    """

    def __init__(self, pairs: Pairs, variable: list[int], variables: int) -> None:
        self.one, self.terms = (
            pairs.one,
            list(zip(pairs.left.tolist(), pairs.right.tolist(), strict=True)),
        )
        self.first, self.sizes = pairs.first.tolist(), pairs.sizes.tolist()
        self.comparisons, self.known = 0, dict[tuple[int, int], bool]()
        leaves = pairs.inputs - 2 * variables
        # As sets of bits: each unit's variables, and those that are surely 0, and surely 1.
        self.scope = [1 << own for own in variable] + [0] * (self.one + 1 - pairs.inputs)
        self.sure = [[0] * len(self.scope) for _ in range(2)]
        for unit in range(leaves, pairs.inputs):
            self.sure[(unit - leaves) % 2][unit] = self.scope[unit]
        rows = [2] * leaves + [1] * (len(self.scope) - leaves)  # at least so many are possible
        apart = [True] * len(self.scope)
        for unit in range(pairs.inputs, self.one):
            own = self._terms_of(unit)
            self.scope[unit] = self.scope[own[0][0]] | self.scope[own[0][1]]
            for sure in self.sure:
                sure[unit] = -1
                for left, right in own:
                    sure[unit] &= sure[left] | sure[right]
            apart[unit] = self._all_apart(own)
            rows[unit] = (sum if apart[unit] else max)(rows[a] * rows[b] for a, b in own)
        full = [
            count == 1 << scope.bit_count() for count, scope in zip(rows, self.scope, strict=True)
        ]
        self.deterministic, self.apart, self.full = all(apart), apart, full
        self.full_terms = torch.tensor(
            [full[a] and full[b] for a, b in self.terms], dtype=torch.bool
        )
        del self.terms, self.known, self.scope, self.sure

    def _terms_of(self, unit: int) -> list[tuple[int, int]]:
        return self.terms[self.first[unit] : self.first[unit] + self.sizes[unit]]

    def _all_apart(self, terms: list[tuple[int, int]]) -> bool:
        """What would go too deep for Python's stack is settled first, and then `known`."""
        pending: list[tuple[int, int]] = []
        while True:
            try:
                while pending:
                    self._units_apart(*pending[-1], 0)
                    pending.pop()
                return all(self._terms_apart(a, b, 0) for a, b in combinations(terms, 2))
            except _TooDeep as deep:
                pending.append(deep.args)

    def _terms_apart(self, a: tuple[int, int], b: tuple[int, int], depth: int) -> bool:
        (zeros, ones), scope = self.sure, self.scope
        self.comparisons += 1
        if self.comparisons > MOST_COMPARISONS:
            return False
        if (zeros[a[0]] | zeros[a[1]]) & (ones[b[0]] | ones[b[1]]):
            return True
        if (ones[a[0]] | ones[a[1]]) & (zeros[b[0]] | zeros[b[1]]):
            return True
        overlapping = ((u, v) for u in a for v in b if u != v and scope[u] & scope[v])
        return any(self._units_apart(u, v, depth + 1) for u, v in overlapping)

    def _units_apart(self, u: int, v: int, depth: int) -> bool:
        if (u, v) not in self.known:
            if depth > DEEPEST:
                raise _TooDeep(u, v)
            own, theirs = (self._terms_of(unit) or [(unit, self.one)] for unit in (u, v))
            # Two inputs would have been told apart by now.
            self.known[u, v] = bool(self.sizes[u] or self.sizes[v]) and all(
                self._terms_apart(a, b, depth) for a in own for b in theirs
            )
        return self.known[u, v]
