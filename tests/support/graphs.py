"""Random graphs of `pcbench.graph`, and their values by plain recursion."""

from functools import cache

import numpy as np
from scipy.stats import norm

from pcbench.data.preprocessing import BIT, NUMBER
from pcbench.graph import Bernoulli, Categorical, Gaussian, Indicator, Product, Sum


class Maker:
    """Its graphs share nodes, nest products, and have sums over the same children. `cuts` is the
    share of sums that indicators keep apart, `holes` that of lone indicators among the leaves, and
    `rough` that of the children of a sum that lack a variable."""

    def __init__(self, seed, levels, cuts=0.0, holes=0.0, rough=0.0):
        self.random, self.levels = np.random.default_rng(seed), levels
        self.cuts, self.holes, self.rough = cuts, holes, rough
        self.made, self.mixed = {}, {}

    def roots(self, classes):
        return [self.sum(tuple(range(len(self.levels))), 0) for _ in range(classes)]

    def node(self, scope, depth):
        made = self.made.setdefault(scope, [])
        if made and self.random.random() < 0.4:
            return made[self.random.integers(len(made))]
        if depth < 4 and self.random.random() < (0.7 if len(scope) > 1 else 0.2):
            made.append(self.sum(scope, depth))
        else:
            made.append(self.product(scope, depth))
        return made[-1]

    def sum(self, scope, depth):
        if self.random.random() < self.cuts:
            children = self.apart(scope, depth)
        elif scope in self.mixed and self.random.random() < 0.6:
            children = self.mixed[scope]
        else:
            count = self.random.integers(1, 4)
            parts = (scope[place > 0 and self.lacks(scope) :] for place in range(count))
            children = self.mixed[scope] = [self.product(own, depth) for own in parts]
        return Sum(children, self.shares(len(children)))

    def lacks(self, scope):
        return len(scope) > 1 and self.random.random() < self.rough

    def apart(self, scope, depth):
        """By one bit; or by the parity of two, so that no single bit tells the children apart."""
        cut = self.random.permutation(scope)[: self.random.integers(1, 3)].tolist()
        rest = tuple(own for own in scope if own not in cut)
        primes = [Indicator(cut[0], value) for value in (0, 1)]
        if len(cut) == 2:
            both = [
                [Product([primes[a], Indicator(cut[1], a ^ parity)]) for a in (0, 1)]
                for parity in (0, 1)
            ]
            primes = [Sum(own, self.shares(2)) for own in both]
        return [Product([own, self.node(rest, depth + 1)]) if rest else own for own in primes]

    def product(self, scope, depth):
        if len(scope) == 1:
            return self.leaf(scope[0])
        parts = np.array_split(self.random.permutation(scope), self.random.integers(2, 4))
        return Product(self.node(tuple(sorted(p.tolist())), depth + 1) for p in parts if len(p))

    def leaf(self, variable):
        if self.levels[variable] == NUMBER:
            return Gaussian(variable, self.random.normal(), self.random.uniform(0.3, 2))
        if self.levels[variable] != BIT:
            return Categorical(variable, self.shares(self.levels[variable]))
        if self.random.random() < self.holes:
            return Indicator(variable, int(self.random.integers(2)))
        return Bernoulli(variable, self.shares(2)[0])

    def shares(self, count):
        shares = self.random.dirichlet(np.full(count, 0.7)) + 1e-3
        return (shares / shares.sum()).tolist()


@cache
def scope_of(node):
    if isinstance(node, Product | Sum):
        return frozenset().union(*map(scope_of, node.children))
    return frozenset([node.variable])


def probability(root, x, weigh=lambda weights, values: weights @ values):
    """Of complete rows, where a bit that a sum's child lacks is uniform."""
    x = np.asarray(x, dtype=np.float64)

    @cache
    def value(node):
        if isinstance(node, Product):
            return np.prod(list(map(value, node.children)), 0)
        if isinstance(node, Sum):
            padded = [value(c) / 2 ** len(scope_of(node) - scope_of(c)) for c in node.children]
            return weigh(np.array(node.weights), np.array(padded))
        column = x[:, node.variable]
        if isinstance(node, Gaussian):
            return norm.pdf(column, node.mean, node.variance**0.5)
        if isinstance(node, Categorical):
            return np.array(node.probabilities)[column.astype(int)]
        p = node.p if isinstance(node, Bernoulli) else node.value
        return np.where(column == 1, p, 1.0 - p)

    return value(root)
