"""Learn trees and cutset networks from binary data, by counting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pcbench.circuits.region_graph import StructureError

ROOT = -1
"""The parent of a variable that has none."""

Bits = NDArray[np.float32]
Path = list[tuple[int, int]]
"""The (variable, value) conditions that lead to a leaf of a cutset network."""


def without_gaps(x: Bits) -> Bits:
    """For counting: each missing bit is drawn at its column's frequency. That weakens
    dependencies a little and invents none. Training then marginalises the gaps."""
    missing = np.isnan(x)
    if not missing.any():
        return x
    frequency = (np.nansum(x, 0) + 1) / ((~missing).sum(0) + 2)
    return np.where(missing, np.random.default_rng(0).random(x.shape) < frequency, x)


def mutual_information(x: Bits, smoothing: float) -> NDArray[np.float64]:
    """Between each two columns, with `smoothing` added to each of their four joint counts."""
    ones = x.sum(0, dtype=np.float64)
    both = (x.T @ x).astype(np.float64)
    total = len(x) + 4 * smoothing

    def p_log_p(counts: NDArray[np.float64]) -> NDArray[np.float64]:
        return counts / total * np.log(counts / total)

    only_first = p_log_p(ones[:, None] - both + smoothing)
    neither = p_log_p(len(x) - ones[:, None] - ones + both + smoothing)
    single = p_log_p(ones + 2 * smoothing) + p_log_p(len(x) - ones + 2 * smoothing)
    information: NDArray[np.float64] = (
        p_log_p(both + smoothing) + (only_first + only_first.T) + neither - single[:, None] - single
    )
    np.fill_diagonal(information, 0)
    return information


def spanning_tree(weights: NDArray[np.float64]) -> NDArray[np.int64]:
    """Each node's parent in the heaviest spanning tree, rooted at node 0, by Prim's algorithm.

    SciPy's would read a zero weight as no edge, and is far slower on a dense matrix.
    """
    parents = np.full(len(weights), ROOT)
    best = np.full(len(weights), -np.inf)
    outside = np.ones(len(weights), dtype=bool)
    node = 0
    for _ in range(len(weights) - 1):
        outside[node], best[node] = False, -np.inf
        closer = outside & (weights[node] > best)
        best[closer], parents[closer] = weights[node, closer], node
        node = int(best.argmax())
    return parents


def depths(parents: Sequence[int]) -> NDArray[np.int64]:
    """Each node's distance from its root."""
    links = np.array(parents)
    if ((links < ROOT) | (links >= len(links))).any():
        raise StructureError("A parent is not one of the variables.")
    depth, ancestors = np.zeros(len(links), dtype=np.int64), links
    for _ in range(len(links)):
        climbing = ancestors != ROOT
        if not climbing.any():
            return depth
        depth += climbing
        ancestors = np.where(climbing, links[ancestors], ROOT)
    raise StructureError("The parents form a cycle.")


def centred_chow_liu_tree(x: Bits, smoothing: float = 1.0) -> list[int]:
    """The Chow-Liu tree, rooted so that it has the fewest levels."""
    return centred_tree(mutual_information(x, smoothing))


def centred_tree(weights: NDArray[np.float64]) -> list[int]:
    parents = spanning_tree(weights)
    _make_root(parents, int(depths(parents.tolist()).argmax()))
    depth = depths(parents.tolist())
    centre = int(depth.argmax())
    for _ in range(depth.max() // 2):
        centre = int(parents[centre])
    _make_root(parents, centre)
    return [int(parent) for parent in parents]


def _make_root(parents: NDArray[np.int64], node: int) -> None:
    previous = ROOT
    while node != ROOT:
        parents[node], previous, node = previous, node, int(parents[node])


@dataclass(frozen=True)
class _Subnetwork:
    leaves: list[tuple[Path, list[int]]]
    valid_log_likelihood: float


def learn_cutset_network(
    train: Bits, valid: Bits, max_depth: int, min_rows: int, smoothing: float
) -> tuple[list[Path], list[list[int]]]:
    """LearnCNet (Rahman et al., 2014), with reduced-error pruning on `valid`.

    Returns each leaf's path, and its tree as each variable's parent.
    """
    variables = train.shape[1]

    def grow(train: Bits, valid: Bits, columns: NDArray[np.int64], path: Path) -> _Subnetwork:
        information = mutual_information(train, smoothing)
        local = spanning_tree(information)
        parents = np.full(variables, ROOT)
        parents[columns] = np.where(local == ROOT, ROOT, columns[local])
        counts = _family_counts(train, local) + smoothing
        log_tables = np.log(counts / counts.sum(2, keepdims=True))
        score = float((_family_counts(valid, local) * log_tables).sum())
        tree = _Subnetwork([(path, parents.tolist())], score)
        # A split that no validation row reaches would be pruned anyway.
        if len(path) >= max_depth or len(train) < min_rows or len(columns) < 2 or not len(valid):
            return tree
        varies = train.min(0) != train.max(0)
        if not varies.any():
            return tree
        cut = int(np.where(varies, information.sum(1), -np.inf).argmax())
        del information  # or each level of the recursion would hold one
        others = np.arange(len(columns)) != cut
        leaves, score = [], 0.0
        for value in (0, 1):
            rows, held_out = (x[x[:, cut] == value][:, others] for x in (train, valid))
            branch = grow(rows, held_out, columns[others], [*path, (int(columns[cut]), value)])
            weight = (len(rows) + smoothing) / (len(train) + 2 * smoothing)
            score += branch.valid_log_likelihood + len(held_out) * np.log(weight)
            leaves += branch.leaves
        return _Subnetwork(leaves, score) if score > tree.valid_log_likelihood else tree

    leaves = grow(train, valid, np.arange(variables), []).leaves
    return [path for path, _ in leaves], [parents for _, parents in leaves]


def _family_counts(x: Bits, parents: NDArray[np.int64]) -> NDArray[np.int64]:
    """(variables, parent's value, own value). A root's parent is always 0."""
    above = np.where(parents == ROOT, 0, x[:, parents])
    cells = 4 * np.arange(len(parents)) + (2 * above + x).astype(np.int64)
    return np.bincount(cells.ravel(), minlength=4 * len(parents)).reshape(-1, 2, 2)
