"""The random tensorised sum-product network (RAT-SPN) of Peharz et al., 2019."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from pcbench.circuits.circuit import choose
from pcbench.circuits.latent import LatentCircuit
from pcbench.circuits.leaves import BernoulliLeaves, GaussianLeaves
from pcbench.circuits.region_graph import binary_forest
from pcbench.circuits.sums import Scaled, SumWeights, mix_products
from pcbench.density import log_sum_exp


class RatSpn(LatentCircuit):
    """Binary trees of regions, mixed by one root per class under a class prior.

    Leaves are Bernoulli, or Gaussian when `min_variance` is given. Each leaf region has `leaves`
    units and each inner region `sums` units.
    """

    def __init__(
        self,
        variables: int,
        leaf_scopes: Sequence[Sequence[int]],
        depth: int,
        leaves: int,
        sums: int,
        classes: int = 1,
        min_variance: float | None = None,
    ) -> None:
        super().__init__(variables, classes)
        self.graph = binary_forest(variables, depth, leaf_scopes)
        self.binary = min_variance is None
        self.repetitions = len(leaf_scopes) // 2**depth
        scopes = self.graph.leaf_scopes
        self._structure = {
            "variables": variables,
            "leaf_scopes": scopes,
            "depth": depth,
            "leaves": leaves,
            "sums": sums,
            "classes": classes,
            "min_variance": min_variance,
        }
        if min_variance is None:
            self.leaves = BernoulliLeaves(variables, scopes, leaves)
        else:
            self.leaves = GaussianLeaves(variables, scopes, leaves, min_variance)
        units = [leaves, *[sums] * (depth - 1)]
        self.inner = nn.ModuleList(
            SumWeights(len(scopes) // 2**level, sums, units[level - 1] ** 2)
            for level in range(1, depth)
        )
        self.roots = SumWeights(classes, self.repetitions * units[-1] ** 2)
        self.prior = SumWeights(classes, spread=0.0)

    def structure(self) -> dict[str, Any]:
        return dict(self._structure)

    def upward(self, leaf_log_values: Tensor) -> Tensor:
        _, per_repetition = self._levels(leaf_log_values)
        log_joint: Tensor = log_sum_exp(per_repetition, 0).T + self.prior().log()
        return log_joint

    def draw_leaves(
        self, leaf_log_values: Tensor, y: Tensor, generator: torch.Generator | None
    ) -> tuple[Tensor, Tensor]:
        levels, per_repetition = self._levels(leaf_log_values)
        row = torch.arange(len(y), device=y.device)[:, None]
        unit = y[:, None]
        region = choose(per_repetition.permute(2, 1, 0)[row, unit].softmax(2), generator)
        for weights, children in reversed(levels):
            left, right = region, region + len(weights)
            values = children.values.permute(2, 0, 1)
            products = values[row, left][..., None] * values[row, right][..., None, :]
            pair = choose(weights[region, unit] * products.flatten(2), generator)
            region = torch.cat([left, right], 1)
            unit = torch.cat([pair // values.shape[2], pair % values.shape[2]], 1)
        return region, unit

    def _levels(self, leaf_log_values: Tensor) -> tuple[list[tuple[Tensor, Scaled]], Tensor]:
        """Each level's weights and inputs, bottom up, and the log of each repetition's share of
        p(x | y) as (repetitions, classes, n)."""
        levels = []
        children = Scaled.from_log(leaf_log_values)
        for layer in self.inner:
            levels.append((layer(), children))
            children = mix_products(*levels[-1]).rescaled()
        root_weights = self.roots().unflatten(1, (self.repetitions, -1)).transpose(0, 1)
        levels.append((root_weights, children))
        return levels, mix_products(root_weights, children).log()
