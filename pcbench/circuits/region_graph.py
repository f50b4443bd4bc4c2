"""Region graphs: which variables each part of a circuit covers, apart from any tensors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

Scope = tuple[int, ...]
Partition = tuple[int, ...]
"""The regions whose units are multiplied, by index."""


class StructureError(ValueError):
    """The graph would not give a smooth, decomposable circuit over all variables."""


@dataclass(frozen=True)
class RegionGraph:
    """Regions are numbered leaves first, children before parents; the last one is the root.

    A leaf region is a scope. An inner region is a mixture over one or more partitions.
    """

    variables: int
    leaf_scopes: tuple[Scope, ...]
    inner_regions: tuple[tuple[Partition, ...], ...]

    def __post_init__(self) -> None:
        scopes: list[frozenset[int]] = []
        for scope in self.leaf_scopes:
            scopes.append(_disjoint_union([scope], region=len(scopes)))
        for partitions in self.inner_regions:
            region = len(scopes)
            if not all(0 <= child < region for child in chain(*partitions)):
                raise StructureError(f"Region {region} has a child that does not precede it.")
            covered = {
                _disjoint_union([tuple(scopes[child]) for child in partition], region)
                for partition in partitions
            }
            if len(covered) != 1:
                raise StructureError(f"Not smooth: region {region} mixes different scopes.")
            scopes.append(covered.pop())
        if not scopes or scopes[-1] != frozenset(range(self.variables)):
            raise StructureError(f"The root must cover exactly {self.variables} variables.")


def _disjoint_union(scopes: Sequence[Scope], region: int) -> frozenset[int]:
    union = frozenset(chain(*scopes))
    if len(union) != sum(map(len, scopes)):
        raise StructureError(f"Not decomposable: region {region} multiplies a variable twice.")
    return union


def binary_forest(variables: int, depth: int, leaf_scopes: Sequence[Sequence[int]]) -> RegionGraph:
    """Complete binary trees under one root. Each level pairs its first half with its second."""
    if depth < 1 or len(leaf_scopes) % 2**depth:
        raise StructureError(f"{len(leaf_scopes)} leaf regions make no trees of depth {depth}.")
    inner: list[tuple[Partition, ...]] = []
    start, width = 0, len(leaf_scopes)
    for level in range(1, depth + 1):
        pairs = [(left, left + width // 2) for left in range(start, start + width // 2)]
        inner += [tuple(pairs)] if level == depth else [(pair,) for pair in pairs]
        start, width = start + width, width // 2
    return RegionGraph(variables, tuple(map(tuple, leaf_scopes)), tuple(inner))


def random_leaf_scopes(
    variables: int, depth: int, repetitions: int, seed: int, copies: int = 1
) -> list[Scope]:
    """Leaves for `binary_forest`, such that every split of every tree is random and balanced.

    Each tree comes `copies` times in a row, as long as the repetitions last.
    """
    random = np.random.default_rng(seed)
    drawn = [random.permutation(variables).tolist() for _ in range(0, repetitions, copies)]
    orders = [drawn[repetition // copies] for repetition in range(repetitions)]
    return [tuple(sorted(order[leaf :: 2**depth])) for leaf in range(2**depth) for order in orders]


def stacked_graph(
    variables: int,
    leaf_scopes: Sequence[Sequence[int]],
    levels: Sequence[Sequence[Sequence[int]]],
    top: Sequence[Sequence[int]],
) -> RegionGraph:
    """Each region of a level multiplies regions of the level below; the root mixes `top`."""
    inner: list[tuple[Partition, ...]] = []
    start, width = 0, len(leaf_scopes)

    def partitions(level: Sequence[Sequence[int]]) -> list[Partition]:
        if not all(0 <= child < width for child in chain(*level)):
            raise StructureError("A product has a child outside the level below it.")
        return [tuple(start + child for child in children) for children in level]

    for level in levels:
        inner += [(partition,) for partition in partitions(level)]
        start, width = start + width, len(level)
    inner.append(tuple(partitions(top)))
    return RegionGraph(variables, tuple(map(tuple, leaf_scopes)), tuple(inner))
