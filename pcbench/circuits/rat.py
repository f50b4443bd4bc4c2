"""The random tensorised sum-product network (RAT-SPN) of Peharz et al., 2019."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from pcbench.circuits import start
from pcbench.circuits.circuit import choose
from pcbench.circuits.latent import LatentCircuit
from pcbench.circuits.leaves import BERNOULLI, Family
from pcbench.circuits.region_graph import binary_forest
from pcbench.circuits.sums import Scaled, SumWeights, mix_products
from pcbench.models.density import log_sum_exp


class RatSpn(LatentCircuit):
    """Binary trees of regions, mixed by one root per class under a class prior.

    Each leaf region has `leaves` units, and each inner region `sums` units.
    """

    def __init__(
        self,
        variables: int,
        leaf_scopes: Sequence[Sequence[int]],
        depth: int,
        leaves: int,
        sums: int,
        classes: int = 1,
        family: Family = BERNOULLI,
    ) -> None:
        super().__init__(variables, classes)
        self.graph = binary_forest(variables, depth, leaf_scopes)
        self.repetitions = len(leaf_scopes) // 2**depth
        scopes = self.graph.leaf_scopes
        # A small circuit's time goes to Python, so it takes as many rows as the cache allows.
        self.cpu_chunk = 128 * min(8, max(1, 2**15 // (len(scopes) * leaves * sums)))
        self.narrowest = min(leaves, sums)
        self.add_leaves(family, scopes, leaves)
        units = [leaves, *[sums] * (depth - 1)]
        self.inner = nn.ModuleList(
            SumWeights(len(scopes) // 2**level, sums, units[level - 1] ** 2)
            for level in range(1, depth)
        )
        self.roots = SumWeights(classes, self.repetitions * units[-1] ** 2)
        self.prior = SumWeights(classes, spread=0.0)

    @torch.no_grad()
    def initialise(self, x: Tensor, y: Tensor | None) -> None:
        """Deal the repetitions out among the classes, one round after another. Those of a round
        get the same random numbers, so that where they also split alike, the noise favours none."""
        regions, units, _ = self.leaves.shape
        rows = torch.randint(len(x), (regions, units))
        below = self._owners(regions, units)
        self.leaves.initialise(x, y, below, self._alike_in_a_round(rows))
        if y is None:
            return
        for layer in cast(list[SumWeights], self.inner):
            layer.logits.copy_(self._alike_in_a_round(layer.logits))
            above = self._owners(*layer.logits.shape[:2])
            start.favour_own(layer, above, start.product_owners(*below.chunk(2)))
            below = above
        by_repetition = self.roots.logits[0].view(self.repetitions, -1)
        self.roots.logits.copy_(self._alike_in_a_round(by_repetition).flatten())
        products = start.product_owners(*below.chunk(2)).flatten()
        start.favour_own(self.roots, torch.arange(self.classes), products)
        self.prior.logits.copy_(start.log_frequencies(y, self.classes))

    def become_naive_bayes(self, x: Tensor, y: Tensor | None) -> bool:
        if self.repetitions * self.narrowest < self.classes:
            return False
        self.leaves.initialise(x, y, self._owners(*self.leaves.shape[:2]), nudged=False)
        return True

    def _owners(self, regions: int, units: int) -> Tensor:
        dealt = start.repetition_owners(self.repetitions, units, self.classes)
        return dealt.repeat(regions // self.repetitions, 1)

    def _alike_in_a_round(self, by_region: Tensor) -> Tensor:
        first = torch.arange(self.repetitions) // self.classes * self.classes
        return torch.unflatten(by_region, 0, (-1, self.repetitions))[:, first].flatten(0, 1)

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
