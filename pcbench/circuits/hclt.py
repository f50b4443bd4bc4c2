"""The hidden Chow-Liu tree of Liu and Van den Broeck, 2021."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pcbench.circuits.chow_liu import ROOT, depths
from pcbench.circuits.circuit import choose
from pcbench.circuits.latent import LatentCircuit
from pcbench.circuits.leaves import BERNOULLI, Family
from pcbench.circuits.region_graph import RegionGraph
from pcbench.circuits.sums import Scaled, SumWeights, mix
from pcbench.models.density import log_sum_exp


class HiddenChowLiuTree(LatentCircuit):
    """Each variable hangs from a hidden variable with `states` values, and those form the tree.

    Nodes are held in order of depth, so that a whole level is one batched product.
    """

    parent_in_level: Tensor  # for each node but the root, its parent's place in the level above

    def __init__(self, parents: Sequence[int], states: int, family: Family = BERNOULLI) -> None:
        super().__init__(len(parents), classes=1)
        self.parents = list(parents)
        self.states = states
        # Its levels are many and small, so it takes as many rows as the cache allows.
        self.cpu_chunk = 128 * min(8, max(1, 2**13 // (self.variables * states)))
        depth = depths(parents)
        order: list[int] = np.argsort(depth, kind="stable").tolist()
        self.graph = _region_graph(self.parents, order)
        self.level_sizes: list[int] = np.bincount(depth).tolist()
        starts = np.cumsum([0, *self.level_sizes])
        place = np.argsort(order) - starts[depth]
        above = torch.tensor([place[parents[node]] for node in order[1:]], dtype=torch.long)
        self.register_buffer("parent_in_level", above, persistent=False)
        self.add_leaves(family, self.graph.leaf_scopes, states)
        self.transitions = SumWeights(self.variables - 1, states, states)
        self.root = SumWeights(states, spread=0.0)

    @torch.no_grad()
    def initialise(self, x: Tensor) -> None:
        """Start near the marginals, with states that differ and tend to pass down the tree."""
        self.leaves.initialise(x)
        for name, parameter in self.leaves.named_parameters():
            if name.endswith("logits"):  # Gaussian units differ enough already
                parameter.add_(torch.randn_like(parameter))
        self.transitions.logits.add_(2 * torch.eye(self.states))

    def become_naive_bayes(self, x: Tensor, y: Tensor | None) -> bool:
        self.leaves.initialise(x, nudged=False)
        return True

    def upward(self, leaf_log_values: Tensor) -> Tensor:
        top = self._subtrees(leaf_log_values)[0][0]
        return log_sum_exp(top + self.root().log()[:, None], 0)[:, None]

    def draw_leaves(
        self, leaf_log_values: Tensor, y: Tensor, generator: torch.Generator | None
    ) -> tuple[Tensor, Tensor]:
        top, *lower = self._subtrees(leaf_log_values)
        states = [choose((top.mT + self.root().log()).softmax(2), generator)]
        for subtree, (weights, parents) in zip(lower, self._links(), strict=True):
            given_parent = weights[torch.arange(len(weights))[:, None], states[-1][parents]]
            states.append(choose((subtree.mT + given_parent.log()).softmax(2), generator))
        unit = torch.cat(states).T
        return torch.arange(self.variables, device=unit.device).expand_as(unit), unit

    def _subtrees(self, leaf_log_values: Tensor) -> list[Tensor]:
        """By level, from the root down: log p(bits at and below a node | its state)."""
        levels = list(leaf_log_values.split(self.level_sizes))
        for above, (weights, parents) in reversed(list(enumerate(self._links()))):
            messages = mix(weights, Scaled.from_log(levels[above + 1])).log()
            levels[above] = levels[above].index_add(0, parents, messages)
        return levels

    def _links(self) -> list[tuple[Tensor, Tensor]]:
        """For each level below the root, its transition weights and its nodes' parents."""
        sizes = self.level_sizes[1:]
        return list(
            zip(self.transitions().split(sizes), self.parent_in_level.split(sizes), strict=True)
        )


def _region_graph(parents: list[int], order: list[int]) -> RegionGraph:
    """A node's region multiplies its own leaf with its children's regions."""
    factors = {node: [leaf] for leaf, node in enumerate(order)}
    inner = []
    for region, node in enumerate(reversed(order), start=len(order)):
        inner.append((tuple(factors[node]),))
        if parents[node] != ROOT:
            factors[parents[node]].append(region)
    return RegionGraph(len(order), tuple((node,) for node in order), tuple(inner))
