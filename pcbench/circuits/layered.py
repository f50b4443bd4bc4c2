"""Circuits of alternating product and sum layers, such as convolutional SPNs."""

from typing import TypedDict, cast

import torch
from torch import Tensor, nn

from pcbench.circuits import start
from pcbench.circuits.circuit import choose
from pcbench.circuits.latent import LatentCircuit
from pcbench.circuits.leaves import BERNOULLI, Family
from pcbench.circuits.products import NO_REGION, Products
from pcbench.circuits.region_graph import StructureError, stacked_graph
from pcbench.circuits.sums import Scaled, SumWeights, mix
from pcbench.models.density import log_sum_exp

# A narrower layer stays shared: with three sums for each class in its first layer, conv_small loses
# 7 nats and 3 points of accuracy on the validation rows of MNIST.
LEAST_UNITS_A_CLASS = 4


class Level(TypedDict):
    """A layer of products over the level below, then a layer of sums in each region."""

    children: list[list[int]]
    dense: bool  # every combination of the children's units, rather than unit c with unit c
    sums: int
    shared: bool  # one set of weights for all regions


class Layout(TypedDict):
    leaf_scopes: list[list[int]]
    levels: list[Level]
    top: list[list[int]]  # the products that the class roots mix
    dense_top: bool
    selective: bool  # class c mixes only the products of top region c


class LayeredCircuit(LatentCircuit):
    """The class prior is fixed. Training drops each input of a root with probability `dropout`."""

    log_class_prior: Tensor

    def __init__(
        self,
        variables: int,
        layout: Layout,
        leaves: int,
        classes: int = 1,
        family: Family = BERNOULLI,
        dropout: float = 0.0,
    ) -> None:
        super().__init__(variables, classes)
        scopes, levels = list(map(tuple, layout["leaf_scopes"])), layout["levels"]
        self.graph = stacked_graph(
            variables, scopes, [v["children"] for v in levels], layout["top"]
        )
        if layout["selective"] and len(layout["top"]) != classes:
            raise StructureError(f"{classes} classes need as many top regions.")
        self.dropout = dropout
        self.add_leaves(family, scopes, leaves)
        self.products, self.sums = nn.ModuleList(), nn.ModuleList()
        regions, units = len(scopes), leaves
        for level in levels:
            products = Products(level["children"], regions, level["dense"])
            regions = len(level["children"])
            self.products.append(products)
            self.sums.append(
                SumWeights(1 if level["shared"] else regions, level["sums"], products.units(units))
            )
            units = level["sums"]
        self.top = Products(layout["top"], regions, layout["dense_top"])
        self.root_groups = classes if layout["selective"] else 1
        inputs = len(layout["top"]) * self.top.units(units) // self.root_groups
        self.roots = SumWeights(self.root_groups, classes // self.root_groups, inputs)
        self.register_buffer("log_class_prior", torch.zeros(classes).log_softmax(0))

    @torch.no_grad()
    def initialise(self, x: Tensor, y: Tensor | None) -> None:
        """Deal out the units of the wide layers, and set the prior to the class frequencies."""
        self._deal_out(x, y, LEAST_UNITS_A_CLASS, nudged=True)
        if y is not None:
            self.log_class_prior.copy_(start.log_frequencies(y, self.classes))

    def become_naive_bayes(self, x: Tensor, y: Tensor | None) -> bool:
        widths = [self.leaves.shape[1], *(weights().shape[1] for weights in self.sums)]
        if self.root_groups == 1 and min(widths) < self.classes:
            return False
        self._deal_out(x, y, least=1, nudged=False)
        return True

    def _deal_out(self, x: Tensor, y: Tensor | None, least: int, nudged: bool) -> None:
        regions, units, _ = self.leaves.shape
        if self.root_groups > 1:  # each class has a tree of its own
            trees = torch.arange(regions) * self.classes // regions
            self.leaves.initialise(x, y, trees[:, None], nudged=nudged)
            return
        below = start.unit_owners(units, self.classes, least)
        self.leaves.initialise(x, y, below, nudged=nudged)
        for products, weights in zip(cast(list[Products], self.products), self.sums, strict=True):
            assert isinstance(weights, SumWeights)
            last = weights is self.sums[-1]
            above = start.unit_owners(weights.logits.shape[1], self.classes, 1 if last else least)
            start.favour_own(weights, above, products.owners(below))
            below = above
        inputs = self.top.owners(below).repeat(len(self.top.table))
        start.favour_own(self.roots, torch.arange(self.classes), inputs)

    def upward(self, leaf_log_values: Tensor) -> Tensor:
        top = self._products(leaf_log_values)[-1]
        if self.root_groups > 1:
            log_roots = mix(self.roots(), top).log()[:, 0]
        else:
            by_region = self.roots()[0].unflatten(1, (len(top.values), -1)).transpose(0, 1)
            log_roots = log_sum_exp(mix(by_region, top).log(), 0)
        return log_roots.T + self.log_class_prior.log_softmax(0)

    def draw_leaves(
        self, leaf_log_values: Tensor, y: Tensor, generator: torch.Generator | None
    ) -> tuple[Tensor, Tensor]:
        *inputs, top = (products.log() for products in self._products(leaf_log_values))
        units = [leaf_log_values.shape[1], *(weights().shape[1] for weights in self.sums)]

        def pick(weights: Tensor, log_values: Tensor, region: Tensor, unit: Tensor) -> Tensor:
            own = log_values.permute(2, 0, 1)[
                torch.arange(len(y), device=y.device)[:, None], region
            ]
            log_weights = weights.expand(len(log_values), -1, -1)[region, unit].log()
            return choose((log_weights + own).softmax(2), generator)

        roots = self.roots()
        root_inputs = top.flatten(0, 1).unflatten(0, (self.root_groups, -1))
        group, root = y[:, None] // roots.shape[1], y[:, None] % roots.shape[1]
        product = group * roots.shape[2] + pick(roots, root_inputs, group, root)
        reached = self.top.factors(product // top.shape[1], product % top.shape[1], units[-1])
        below = zip(self.products, self.sums, inputs, units[:-1], strict=True)
        for products, weights, log_values, units_below in reversed(list(below)):
            region, unit = _without_padding(*reached)
            unit = pick(weights(), log_values, region, unit)
            reached = products.factors(region, unit, units_below)
        return _without_padding(*reached)

    def _products(self, leaf_log_values: Tensor) -> list[Scaled]:
        """Every layer of products, bottom up."""
        first, *others = cast(list[Products], [*self.products, self.top])
        layers = [Scaled.from_log(first.of_logs(leaf_log_values))]
        for weights, products in zip(self.sums, others, strict=True):
            dropout = self.dropout if self.training and products is self.top else 0.0
            layers.append(products(mix(weights(), layers[-1]), dropout))
        return layers


def _without_padding(region: Tensor, unit: Tensor) -> tuple[Tensor, Tensor]:
    """Keep as few columns as hold every row's real regions."""
    region, order = region.sort(1, descending=True)
    width = int((region != NO_REGION).any(0).sum())
    return region[:, :width], unit.gather(1, order[:, :width])
