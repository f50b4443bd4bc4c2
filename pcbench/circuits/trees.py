"""Exact inference in a batch of binary trees, each with its own shape, tables and evidence.

All trees advance together, one node a step. Nodes are numbered so that parents come first, and
the batch is the last axis. Slot `nodes` stands for the parent of every root, and has the value 0.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

Combine = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Trees:
    parents: Tensor  # (nodes, batch)
    log_tables: Tensor  # (nodes, parent's value, own value, batch)
    x: Tensor  # (nodes, batch), NaN where missing

    def log_total(self, combine: Combine = torch.logaddexp) -> Tensor:
        """The evidence's log-probability or, with `torch.maximum`, its best completion's."""
        return self._upward(combine)[0][-1, 0]

    def leave_one_out(self) -> Tensor:
        """log p(node = v, all evidence but the node's own), as (nodes, v, batch)."""
        below, messages = self._upward(torch.logaddexp)
        evidence = self._evidence()
        result = torch.empty_like(evidence)
        joint = below.clone()  # becomes log p(node = v, all evidence)
        joint[-1, 1] = -torch.inf
        for node, parent in enumerate(self.parents):
            terms = (_at(joint, parent) - messages[node])[:, None] + self.log_tables[node]
            result[node] = torch.logaddexp(*terms) + below[node]
            joint[node] = result[node] + evidence[node]
        return result

    def assign(self, combine: Combine, pick: Callable[[Tensor], Tensor]) -> Tensor:
        """Choose values from the roots down. `pick` maps log-odds to booleans."""
        below = self._upward(combine)[0][:-1] + self._evidence()
        values = below.new_zeros(len(below) + 1, below.shape[2], dtype=torch.long)
        for node, parent in enumerate(self.parents):
            scores = _at(self.log_tables[node], _at(values, parent)) + below[node]
            values[node] = pick(scores[1] - scores[0])
        return values[:-1]

    def _evidence(self) -> Tensor:
        ruled_out = torch.stack([self.x == 1, self.x == 0], 1)
        return torch.zeros_like(ruled_out, dtype=self.x.dtype).masked_fill(ruled_out, -torch.inf)

    def _upward(self, combine: Combine) -> tuple[Tensor, list[Tensor]]:
        """For each node and value, the log-probability of the evidence strictly below it; and
        the message that each node sends for each value of its parent."""
        evidence = self._evidence()
        below = functional.pad(torch.zeros_like(evidence), (0, 0, 0, 0, 0, 1))
        messages = []
        for node in reversed(range(len(self.parents))):
            terms = self.log_tables[node] + (below[node] + evidence[node])
            messages.append(combine(terms[:, 0], terms[:, 1]))
            below.scatter_add_(0, self.parents[node].expand(1, 2, -1), messages[-1][None])
        return below, messages[::-1]


@dataclass(frozen=True)
class FlipCosts:
    """Trees with complete evidence, whose tables are indexed by flips in place of values."""

    parents: Tensor  # (nodes, batch)
    costs: Tensor  # (nodes, parent flipped, node flipped, batch)

    def least_within(self, budget: int) -> Tensor:
        """The least log-probability with at most `budget` flips."""
        return self._cheapest(budget, None)[-1, 0, budget]

    def least_priced(self, price: float) -> Tensor:
        """The least log-probability plus `price` for each flip."""
        below = self.costs.new_zeros(len(self.parents) + 1, 2, self.parents.shape[1])
        for node in reversed(range(len(self.parents))):
            kept, flipped = (self.costs[node] + below[node]).unbind(1)
            message = kept.minimum(flipped + price)
            below.scatter_add_(0, self.parents[node].expand(1, 2, -1), message[None])
        return below[-1, 0]

    def worst_flips(self, budgets: Tensor, largest: int) -> Tensor:
        """Which nodes to flip to reach `least_within`, each tree with its own budget."""
        choices: list[tuple[Tensor, Tensor]] = []
        self._cheapest(largest, choices)
        flipped = self.parents.new_zeros(len(self.parents) + 1, len(budgets))
        left = budgets.expand_as(flipped).clone()  # what each node has yet to hand to children
        for node, (parent, (share, flip)) in enumerate(
            zip(self.parents, reversed(choices), strict=True)
        ):
            above, available = _at(flipped, parent), _at(left, parent)
            spent = _at(_at(share, above), available)
            flipped[node] = _at(_at(flip, above), spent)
            left.scatter_(0, parent[None], (available - spent)[None])
            left[node] = spent - flipped[node]
        return flipped[:-1].bool()

    def _cheapest(self, budget: int, choices: list[tuple[Tensor, Tensor]] | None) -> Tensor:
        """For each node, flipped or not, the least that its children's subtrees can score with
        at most 0…budget flips: (nodes + 1, 2, budget + 1, batch)."""
        costs = self.costs
        nodes, batch = self.parents.shape
        below = costs.new_zeros(nodes + 1, 2, budget + 1, batch)
        for node in reversed(range(nodes)):
            # What this subtree scores, by whether the parent is flipped and by budget.
            message = costs[node, :, 0, None] + below[node, 0]
            if_flipped = costs[node, :, 1, None] + below[node, 1, :-1]
            if choices is not None:
                flip = functional.pad(if_flipped < message[:, 1:], (0, 0, 1, 0))
                share = torch.zeros_like(flip, dtype=torch.long)
                choices.append((share, flip))
            torch.minimum(message[:, 1:], if_flipped, out=message[:, 1:])
            # Split each budget between this subtree and the siblings merged so far.
            index = self.parents[node].expand(1, 2, budget + 1, -1)
            siblings = below.gather(0, index)[0]
            merged = siblings + message[:, :1]
            for spent in range(1, budget + 1):
                option = siblings[:, :-spent] + message[:, spent, None]
                if choices is not None:
                    share[:, spent:].masked_fill_(option < merged[:, spent:], spent)
                torch.minimum(merged[:, spent:], option, out=merged[:, spent:])
            below.scatter_(0, index, merged[None])
        return below


def _at(values: Tensor, index: Tensor) -> Tensor:
    """For each tree of the batch, its own entry along the first axis."""
    return values.gather(0, index.expand(1, *values.shape[1:]))[0]
