"""Learn trees and cutset networks from columns of any kind, by counting."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pcbench.circuits.chow_liu import ROOT, centred_tree
from pcbench.data.preprocessing import BIT

BINS = 8  # of a number, with equal shares of the rows
MAX_WEIGHTS = 5_000_000  # beyond them, a network is not cut any deeper

Codes = NDArray[np.int64]
Leaf = tuple[list[tuple[int, int]], list[int]]
"""The (variable, value) pairs that the cuts above it rule out, and each variable's parent."""


def sizes_of(levels: Sequence[int]) -> Codes:
    return np.array([2 if own == BIT else own or BINS for own in levels])


def as_codes(x: NDArray[np.float32], levels: Sequence[int]) -> Codes:
    """A gap, or an unseen category, takes the value of another row. That weakens dependencies a
    little and invents none."""
    random, codes = np.random.default_rng(0), np.zeros(x.shape, np.int64)
    for column, own, level in zip(x.T, codes.T, levels, strict=True):
        known = ~np.isnan(column) & ((column < level) | (level <= 0))
        if known.any():
            edges = np.quantile(column[known], np.arange(1, BINS) / BINS)
            own[known] = column[known] if level else edges.searchsorted(column[known])
            own[~known] = random.choice(own[known], (~known).sum())
    return codes


def information(codes: Codes, sizes: Codes) -> NDArray[np.float64]:
    """Between each two columns, less what chance alone would give those with many values."""
    starts, rows = np.cumsum(sizes) - sizes, max(1, len(codes))
    hot = np.zeros((len(codes), sizes.sum()), np.float32)
    np.put_along_axis(hot, codes + starts, 1, 1)
    joint = (hot.T @ hot).astype(np.float64) / rows
    single = joint.diagonal()
    terms = joint * np.log(joint.clip(1e-300) / np.outer(single, single).clip(1e-300))
    freedom = (np.add.reduceat(single > 0, starts, dtype=int) - 1).clip(0)
    result = np.add.reduceat(np.add.reduceat(terms, starts, 0), starts, 1)
    result -= np.outer(freedom, freedom) / (2 * rows)
    np.fill_diagonal(result, 0)
    return np.asarray(result)


def learn_category_cutsets(
    train: Codes, valid: Codes, sizes: Codes, max_depth: int, min_rows: int, smoothing: float
) -> list[Leaf]:
    """As for bits, but a cut parts a variable's commonest value from its others."""
    widest, variables = int(sizes.max()), np.arange(len(sizes))
    max_depth = min(max_depth, int(np.log2(max(1, MAX_WEIGHTS / (len(sizes) * widest**2)))))

    def counts(codes: Codes, parents: Codes) -> Codes:
        above = np.where(parents == ROOT, 0, codes[:, parents])
        cells = ((variables * widest + above) * widest + codes).ravel()
        return np.bincount(cells, minlength=len(sizes) * widest**2).reshape(-1, widest, widest)

    def grow(
        train: Codes, valid: Codes, allowed: NDArray[np.bool_], depth: int
    ) -> tuple[list[Leaf], float]:
        weights = information(train, sizes)
        parents = np.array(centred_tree(weights))
        tables = counts(train, parents) + smoothing * allowed[:, None]
        log_tables = np.log(np.where(allowed[:, None], tables / tables.sum(2, keepdims=True), 1))
        score = float((counts(valid, parents) * log_tables).sum())
        ruled_out = np.argwhere(~allowed & (np.arange(widest) < sizes[:, None])).tolist()
        tree: list[Leaf] = [([(v, value) for v, value in ruled_out], parents.tolist())]
        varies = train.min(0) != train.max(0)
        if depth >= max_depth or len(train) < min_rows or not len(valid) or not varies.any():
            return tree, score
        cut = int(np.where(varies, weights.sum(1), -np.inf).argmax())
        value, leaves, cut_score = np.bincount(train[:, cut]).argmax(), list[Leaf](), 0.0
        for side in (True, False):
            rows, held_out = (x[(x[:, cut] == value) == side] for x in (train, valid))
            left = allowed.copy()
            left[cut] &= (np.arange(widest) == value) == side
            below, own = grow(rows, held_out, left, depth + 1)
            weight = (len(rows) + smoothing) / (len(train) + 2 * smoothing)
            leaves, cut_score = leaves + below, cut_score + own + len(held_out) * np.log(weight)
        return (leaves, cut_score) if cut_score > score else (tree, score)

    return grow(train, valid, np.arange(widest) < sizes[:, None], 0)[0]
