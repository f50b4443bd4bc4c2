"""From nodes to the arrays that the engine runs on.

A *unit* is a value that a pass stores, and a *term* a product of units. A *block* is some sums over
the same terms; a product that is worth storing is a block with one term. Blocks of one depth and
shape form a *group*, which is one batched operation. Units are numbered leaves first, then any
indicators, then group after group.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple, TypedDict

import torch
from torch import Tensor

from pcbench.circuits.graphs.checks import MAX_EDGES, Listing, too_large
from pcbench.circuits.region_graph import StructureError
from pcbench.circuits.sums import WEIGHT_FLOOR
from pcbench.graph import Indicator, Leaf, Node, Sum

REGION_SIZES = (32, 16, 8, 4, 2, 1)  # leaves of one variable, computed together
MOST_PADDING = 1.25

Term = tuple[int, ...]


class Wiring(TypedDict):
    leaves: list[int]  # how many each variable has
    units: int  # in a region of leaves
    indicators: bool  # then no block has several sums, and no term more than two factors
    groups: list[list[int]]  # the depth, the number of blocks, and each one's sums and terms
    factors: Tensor  # how many each term has
    children: Tensor  # the units in the terms
    roots: list[int]


class Wired(NamedTuple):
    wiring: Wiring
    leaves: dict[int, Leaf]  # by unit
    log_weights: Tensor  # of the groups with several terms; NaN where the graph gives none


class _Block(NamedTuple):
    terms: tuple[Term, ...]
    units: list[int]
    weights: list[Sequence[float]]


def wire(listing: Listing, roots: Sequence[Node], variables: int) -> Wired:
    wirer = _Wirer(listing, variables)
    for node, children in listing.items():
        wirer.add(node, children)
    everything = (1 << variables) - 1
    reached = 0
    for root in roots:
        reached |= wirer.scopes[root]
    if reached != everything:
        absent = _lowest(everything & ~reached)
        raise StructureError(f"No leaf is over variable {absent}, of {variables} counted from 0.")
    return wirer.numbered([wirer.unit(wirer.smooth(root, everything)) for root in roots])


def regions_of(leaves: Sequence[int], units: int) -> list[int]:
    """How many each variable has. One without a leaf gets an idle one."""
    return [max(1, math.ceil(own / units)) for own in leaves]


class _Wirer:
    """Its units are numbered as they come. A scope has a bit set for each of its variables."""

    def __init__(self, listing: Listing, variables: int) -> None:
        self.variables, self.edges = variables, 0
        self.indicators = any(isinstance(node, Indicator) for node in listing)
        self.depths = [0] * (2 * variables * self.indicators)
        self.scopes: dict[Node, int] = {}
        self.terms: dict[Node, Term] = {}
        self.leaves: list[dict[int, Leaf]] = [{} for _ in range(variables)]
        self.blocks: list[_Block] = []
        # Sums over the same children use them once between them.
        self.parents = Counter(chain.from_iterable(set(listing.values())))
        self._mixed: dict[tuple[Node, ...], tuple[tuple[Term, ...], int]] = {}
        self._shared: dict[tuple[Term, ...], _Block] = {}
        self._products: dict[Term, int] = {}
        self._fillers: dict[int, Term] = {}
        self._scopes: dict[int, int] = {}

    def add(self, node: Node, children: tuple[Node, ...]) -> None:
        term: Term
        if isinstance(node, Leaf):
            scope, term = 1 << int(node.variable), (self._leaf(node),)
        elif isinstance(node, Sum) and len(children) > 1:
            terms, scope = self._inputs(children)
            term = (self._sum(terms, node.weights),)
        else:
            scope = 0
            for child in children:
                if both := scope & self.scopes[child]:
                    raise StructureError(
                        f"The circuit is not decomposable: two factors of {node} are over "
                        f"variable {_lowest(both)}, counted from 0."
                    )
                scope |= self.scopes[child]
            term = self._times([self.terms[child] for child in children])
            if len(term) > 2 and self.parents[node] > 1:
                term = (self.unit(term),)
        self.scopes[node], self.terms[node] = self._scopes.setdefault(scope, scope), term

    def smooth(self, node: Node, scope: int) -> Term:
        """The node, times a leaf for each variable of the scope that it lacks."""
        if not (lacking := scope & ~self.scopes[node]):
            return self.terms[node]
        if lacking not in self._fillers:
            bits = reversed(f"{lacking:b}")
            leaves = [self._filler(variable) for variable, bit in enumerate(bits) if bit == "1"]
            self._fillers[lacking] = (self.unit(self._times(leaves)),)
        return self._times([self.terms[node], self._fillers[lacking]])

    def unit(self, term: Term) -> int:
        if len(term) == 1:
            return term[0]
        if term not in self._products:
            self._products[term] = self._output(self._block((term,)), ())
        return self._products[term]

    def numbered(self, roots: list[int]) -> Wired:
        counts = list(map(len, self.leaves))
        least = sum(regions_of(counts, 1))
        size = next(
            n for n in REGION_SIZES if n * sum(regions_of(counts, n)) <= MOST_PADDING * least
        )
        number, free = list(range(len(self.depths))), 0
        for own, regions in zip(self.leaves, regions_of(counts, size), strict=True):
            for place, unit in enumerate(own, free):
                number[unit] = place
            free += regions * size
        groups: dict[tuple[int, int, int], list[_Block]] = defaultdict(list)
        for block in self.blocks:
            groups[self.depths[block.units[0]], len(block.terms), len(block.units)].append(block)
        blocks = [block for key in sorted(groups) for block in groups[key]]
        indicators = range(2 * self.variables * self.indicators)
        for place, unit in enumerate(chain(indicators, *(own.units for own in blocks)), free):
            number[unit] = place
        terms = [term for block in blocks for term in block.terms]
        wiring: Wiring = {
            "leaves": counts,
            "units": size,
            "indicators": self.indicators,
            "groups": [[d, len(groups[d, k, n]), n, k] for d, k, n in sorted(groups)],
            "factors": torch.tensor(list(map(len, terms)), dtype=torch.int32),
            "children": torch.tensor([number[u] for own in terms for u in own], dtype=torch.int32),
            "roots": [number[root] for root in roots],
        }
        weights = [weight for block in blocks for own in block.weights for weight in own]
        leaves = {number[unit]: leaf for own in self.leaves for unit, leaf in own.items()}
        return Wired(wiring, leaves, torch.tensor(weights, dtype=torch.float64).log())

    def _leaf(self, leaf: Leaf) -> int:
        if isinstance(leaf, Indicator):
            return int(2 * leaf.variable + leaf.value)
        self.leaves[leaf.variable][len(self.depths)] = leaf
        self.depths.append(0)
        return len(self.depths) - 1

    def _filler(self, variable: int) -> Term:
        if 1 << variable not in self._fillers:
            self._fillers[1 << variable] = (self._leaf(Leaf(variable)),)
        return self._fillers[1 << variable]

    def _inputs(self, children: tuple[Node, ...]) -> tuple[tuple[Term, ...], int]:
        if children not in self._mixed:
            scope = 0
            for child in children:
                scope |= self.scopes[child]
            self._mixed[children] = tuple(self.smooth(child, scope) for child in children), scope
        return self._mixed[children]

    def _times(self, terms: list[Term]) -> Term:
        if len(terms) == 1 or not self.indicators:
            return tuple(chain.from_iterable(terms))
        term = tuple(map(self.unit, terms))
        while len(term) > 2:
            term = tuple(self.unit(term[at : at + 2]) for at in range(0, len(term), 2))
        return term

    def _sum(self, terms: tuple[Term, ...], weights: Sequence[float] | None) -> int:
        """Only a block of one sum holds a weight below the floor."""
        if self.indicators or (weights and min(weights) < WEIGHT_FLOOR):
            block = self._block(terms)
        else:
            block = self._shared[terms] = self._shared.get(terms) or self._block(terms)
        return self._output(block, weights or [math.nan] * len(terms))

    def _block(self, terms: tuple[Term, ...]) -> _Block:
        self.edges += sum(map(len, terms))
        if self.edges > 4 * MAX_EDGES:  # smoothing can multiply them
            raise too_large()
        self.blocks.append(_Block(terms, [], []))
        return self.blocks[-1]

    def _output(self, block: _Block, weights: Sequence[float]) -> int:
        if block.units:
            depth = self.depths[block.units[0]]
        else:
            depth = 1 + max(map(self.depths.__getitem__, chain.from_iterable(block.terms)))
        block.units.append(len(self.depths))
        block.weights.append(weights)
        self.depths.append(depth)
        return block.units[-1]


def _lowest(scope: int) -> int:
    return (scope & -scope).bit_length() - 1
