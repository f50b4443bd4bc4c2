"""Check a graph's nodes one by one, and list them from the leaves up."""

import math
from collections.abc import Iterator, Sequence
from numbers import Integral

from pcbench.circuits.leaves import LOGIT_LIMIT
from pcbench.circuits.region_graph import StructureError
from pcbench.data.preprocessing import BIT, NUMBER
from pcbench.graph import Bernoulli, Categorical, Gaussian, Indicator, Leaf, Node, Product, Sum

MAX_EDGES, MAX_VARIABLES, MAX_CATEGORIES = 2_000_000, 10_000, 1000
TOLERANCE = 1e-4  # of a total that should be 1: files round their numbers
LEAST_P = 1 / (1 + math.exp(LOGIT_LIMIT))  # that a Bernoulli leaf can hold
LEAST_CATEGORY = math.exp(-2 * LOGIT_LIMIT)
LEAST_VARIANCE, LARGEST = 1e-14, 1e12  # with which float32 holds every density

Listing = dict[Node, tuple[Node, ...]]
"""Each node's children, which all come before it."""


def too_large() -> StructureError:
    return StructureError(f"The circuit has more than {MAX_EDGES:,} edges, which is the limit.")


def limit_edges(edges: int) -> None:
    if edges > MAX_EDGES:
        raise too_large()


def listed(roots: Sequence[Node], bits: bool) -> tuple[Listing, list[Node]]:
    """The nodes and the roots, in their plainest form. `bits` says that there is no other kind of
    variable, so that indicators can stand for what a leaf cannot hold."""
    plain: dict[Node, Node] = {}
    listing: Listing = {}
    edges, entered = 0, set[Node]()

    def plainest(node: Node) -> Node:
        if not isinstance(node, Leaf | Product | Sum):
            raise StructureError(f"Expected a node of pcbench.graph, got {type(node).__name__}.")
        if node not in plain:
            plain[node] = _plainest(node, bits)
        return plain[node]

    tops = list(map(plainest, roots))
    stack: list[tuple[Node, tuple[Node, ...] | None]] = [(top, None) for top in reversed(tops)]
    while stack:
        node, children = stack.pop()
        if children is not None:
            listing[node] = children
        elif isinstance(node, Leaf):
            listing[node] = ()
        elif node not in listing:
            assert isinstance(node, Product | Sum)
            if node in entered:
                raise StructureError(f"The circuit has a cycle through {node}.")
            entered.add(node)
            children = tuple(map(plainest, node.children))
            limit_edges(edges := edges + len(children))
            stack.append((node, children))
            stack += [(child, None) for child in children if child not in listing]
    return listing, tops


def levels_of(listing: Listing, given: Sequence[int] = ()) -> list[int]:
    """Each variable's kind, as in `Preprocessing.levels`. A bit, where no leaf tells."""
    leaves = [node for node in listing if isinstance(node, Leaf)]
    variables = len(given) or 1 + max(leaf.variable for leaf in leaves)
    found: dict[int, int] = dict(enumerate(given))
    for leaf in leaves:
        if leaf.variable >= variables:
            raise StructureError(
                f"{_sentence(leaf)} is over variable {leaf.variable}, but there are {variables} "
                "columns, which count from 0."
            )
        for level in _level(leaf):
            if level == BIT and isinstance(leaf, Categorical) and found.get(leaf.variable) == 2:
                continue
            if found.setdefault(leaf.variable, level) != level:
                raise StructureError(
                    f"{_sentence(leaf)} takes variable {leaf.variable} for {kind_of(level)}, but "
                    f"it is {kind_of(found[leaf.variable])}."
                )
    return [found.get(variable, BIT) for variable in range(variables)]


def kind_of(level: int) -> str:
    return {BIT: "a bit", NUMBER: "a number"}.get(level, f"one of {level} categories")


def _level(leaf: Leaf) -> Iterator[int]:
    if isinstance(leaf, Categorical):
        yield BIT if len(leaf.probabilities) == 2 else len(leaf.probabilities)
    elif type(leaf) is not Leaf:
        yield NUMBER if isinstance(leaf, Gaussian) else BIT


def _plainest(node: Node, bits: bool) -> Node:
    if isinstance(node, Leaf):
        return _plainest_leaf(node, bits)
    assert isinstance(node, Product | Sum)
    if not node.children:
        raise StructureError(f"{_sentence(node)} has no children.")
    if isinstance(node, Product):
        return node
    children, weights = node.children, node.weights
    if weights is not None:
        if len(weights) != len(children):
            raise StructureError(
                f"{_sentence(node)} has {len(children)} children and {len(weights)} weights."
            )
        _check_total(node, weights)
        if 0 in weights:
            kept = [pair for pair in zip(children, weights, strict=True) if pair[1]]
            return _plainest(Sum((c for c, _ in kept), (w for _, w in kept), name=node.name), bits)
    if len(children) == 2:
        a, b = children
        if isinstance(a, Indicator) and isinstance(b, Indicator) and a.variable == b.variable:
            if {a.value, b.value} == {0, 1} and weights is None:
                return _plainest_leaf(Leaf(a.variable, name=node.name), bits)
            if {a.value, b.value} == {0, 1} and weights and not (bits and min(weights) < LEAST_P):
                shares = weights[::-1] if a.value else weights
                return _plainest_leaf(Categorical(a.variable, shares, name=node.name), bits)
    return node


def _plainest_leaf(leaf: Leaf, bits: bool) -> Node:
    if not (isinstance(leaf.variable, Integral) and 0 <= leaf.variable < MAX_VARIABLES):
        raise StructureError(
            f"{_sentence(leaf)} is over variable {leaf.variable!r}. Variables are whole numbers "
            f"from 0, and the limit is {MAX_VARIABLES:,} of them."
        )
    if isinstance(leaf, Indicator) and not (bits and leaf.value in (0, 1)):
        raise StructureError(
            f"{_sentence(leaf)} is an indicator. Those are 0 or 1, in circuits over bits alone."
        )
    if isinstance(leaf, Gaussian) and not (
        abs(leaf.mean) <= LARGEST and LEAST_VARIANCE <= leaf.variance <= LARGEST**2
    ):
        raise StructureError(
            f"{_sentence(leaf)} has mean {leaf.mean:g} and variance {leaf.variance:g}. A mean must "
            f"be within ±{LARGEST:g}, and a variance from {LEAST_VARIANCE:g} to {LARGEST**2:g}."
        )
    if not isinstance(leaf, Bernoulli | Categorical):
        return leaf
    shares = shares_of(leaf)
    _check_total(leaf, shares)
    if len(shares) > MAX_CATEGORIES:
        raise StructureError(f"{_sentence(leaf)} has more than {MAX_CATEGORIES:,} categories.")
    if bits and len(shares) == 2 and min(shares) < LEAST_P:
        sides = (Indicator(leaf.variable, value, name=leaf.name) for value in (0, 1))
        return _plainest(Sum(sides, shares, name=leaf.name), bits)
    if min(shares) < LEAST_CATEGORY:
        raise StructureError(
            f"{_sentence(leaf)} gives a value the probability {min(shares):g}. Only a circuit over "
            f"bits alone may go below {LEAST_CATEGORY:.0e}; train this one with smoothing."
        )
    return leaf


def shares_of(leaf: Bernoulli | Categorical) -> Sequence[float]:
    return (1 - leaf.p, leaf.p) if isinstance(leaf, Bernoulli) else leaf.probabilities


def _check_total(node: Node, shares: Sequence[float]) -> None:
    if not abs(sum(shares) - 1) <= TOLERANCE:
        raise StructureError(
            f"{_sentence(node)} is not normalised: its probabilities add up to {sum(shares):.6g}."
        )
    if min(shares) < 0:
        raise StructureError(f"{_sentence(node)} has a probability outside 0 to 1.")


def _sentence(node: Node) -> str:
    return repr(node)[0].upper() + repr(node)[1:]
