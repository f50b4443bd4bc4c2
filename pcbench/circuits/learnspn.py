"""LearnSPN (Gens and Domingos, 2013), for columns of any kind.

A slice of the table becomes a product where its columns fall into independent groups, and else a
sum over two clusters of its rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pcbench.circuits.category_trees import as_codes, information, sizes_of
from pcbench.circuits.chow_liu import mutual_information, without_gaps
from pcbench.data.preprocessing import BIT, NUMBER
from pcbench.graph import Bernoulli, Categorical, Gaussian, Node, Product, Sum

MOST_TESTED = 3000  # rows of a slice, in a test of independence
POWER_STEPS, LLOYD_STEPS = 3, 4
DEEPEST = 150

Indices = NDArray[np.int64]
Table = NDArray[np.float32]


@dataclass(frozen=True)
class Limits:
    min_rows: int  # a smaller slice is a product of leaves
    threshold: float  # of the G statistic of two bits, above which they are dependent
    smoothing: float  # rows like the whole table's, added to each leaf's


def learn_spn(x: Table, levels: Sequence[int], limits: Limits, seed: int) -> Node:
    learner = _Learner(x, levels, limits, np.random.default_rng(seed))
    return learner.grow(learner.random.permutation(len(x)), np.arange(len(levels)), 0)


class _Learner:
    """A *feature* is a bit, a number or a word. Each column's are adjacent."""

    def __init__(
        self, x: Table, levels: Sequence[int], limits: Limits, random: np.random.Generator
    ) -> None:
        self.levels, self.limits, self.random = np.array(levels), limits, random
        self.bits, self.sizes = set(levels) == {BIT}, sizes_of(levels)
        self.column = np.arange(len(levels)).repeat(self.levels.clip(1))
        word = np.concatenate([np.arange(own) for own in self.levels.clip(1)])
        values, level = x[:, self.column], self.levels[self.column]
        self.known = ~np.isnan(values) & ((values < level) | (level <= 0))
        self.complete = self.known.all()
        values = np.where(self.known, np.where(level > 0, values == word, values), 0)
        uniform = np.where(level == NUMBER, 0, 1 / self.sizes[self.column])
        self.mean = (values.sum(0) + uniform) / (self.known.sum(0) + 1)
        self.features = np.ascontiguousarray(np.where(self.known, values, self.mean), np.float32)
        self.codes = without_gaps(x).astype(np.float32) if self.bits else as_codes(x, levels)

    def grow(self, rows: Indices, columns: Indices, depth: int, connected: bool = False) -> Node:
        if len(rows) < self.limits.min_rows or len(columns) == 1 or depth > DEEPEST:
            return self._leaves(rows, columns)
        if not connected and len(groups := self._independent(rows, columns)) > 1:
            lone = [own for own in groups if len(own) == 1]
            factors = [self.grow(rows, own, depth + 1, True) for own in groups if len(own) > 1]
            return Product(factors + ([self._leaves(rows, np.concatenate(lone))] if lone else []))
        side = self._clusters(self.features[rows][:, self._features_of(columns)])
        if side.all() or not side.any():
            return self._leaves(rows, columns)
        parts = [self.grow(rows[own], columns, depth + 1) for own in (side, ~side)]
        return Sum(parts, [side.mean(), 1 - side.mean()])

    def _independent(self, rows: Indices, columns: Indices) -> list[Indices]:
        codes = self.codes[rows[:MOST_TESTED]][:, columns]
        if self.bits:
            evidence = mutual_information(codes, 1e-3)  # type: ignore[arg-type]
        else:
            freedom = np.sqrt((self.sizes[columns] - 1).clip(1))
            evidence = information(codes, self.sizes[columns]) / np.outer(freedom, freedom)  # type: ignore[arg-type]
        linked = 2 * len(codes) * evidence > self.limits.threshold
        # Each takes the least label among its neighbours. SciPy's checks cost more than this.
        label = np.arange(len(columns))
        while (
            label != (least := np.where(linked, label, label[:, None]).min(1).clip(0, label))
        ).any():
            label = least[least]
        order = label.argsort(kind="stable")
        return np.split(columns[order], np.flatnonzero(np.diff(label[order])) + 1)

    def _clusters(self, features: Table) -> NDArray[np.bool_]:
        """Two means, starting from the sides of the principal direction."""
        features = features - features.mean(0)
        along = features @ self.random.standard_normal(features.shape[1], np.float32)
        for _ in range(POWER_STEPS):
            along = features @ (along / (np.abs(along).max() + 1e-30) @ features)
        side: NDArray[np.bool_] = along > 0
        for _ in range(LLOYD_STEPS):
            if not 0 < (size := int(side.sum())) < len(side):
                break
            total = side.astype(np.float32) @ features
            one, other = total / size, -total / (len(side) - size)
            side = features @ (one - other) > (one @ one - other @ other) / 2
        return side

    def _features_of(self, columns: Indices) -> Indices:
        return columns if self.bits else np.flatnonzero(np.isin(self.column, columns))

    def _leaves(self, rows: Indices, columns: Indices) -> Node:
        features, added = self._features_of(columns := np.sort(columns)), self.limits.smoothing
        values = self.features[rows][:, features].astype(np.float64)
        known = np.ones_like(values) if self.complete else self.known[rows][:, features]
        count = known.sum(0) + added
        means = ((values * known).sum(0) + added * self.mean[features]) / count
        if self.bits:
            return Product(map(Bernoulli, columns.tolist(), means.clip(1e-6, 1 - 1e-6).tolist()))
        variances = (((values - means) ** 2 * known).sum(0) + added) / count
        leaves: list[Node] = []
        for column in columns.tolist():
            own, level = self.column[features] == column, self.levels[column]
            if level == NUMBER:
                leaves.append(Gaussian(column, means[own].item(), variances[own].item()))
            elif level == BIT:
                leaves.append(Bernoulli(column, means[own].clip(1e-6, 1 - 1e-6).item()))
            else:
                shares = means[own].clip(1e-6)
                leaves.append(Categorical(column, (shares / shares.sum()).tolist()))
        return Product(leaves)
