"""The image circuit of Poon and Domingos, 2011, on a grid of factorised patches."""

from itertools import combinations, groupby, pairwise, product

import numpy as np
import torch
from torch import Tensor, nn

from pcbench.circuits import start
from pcbench.circuits.circuit import choose
from pcbench.circuits.latent import LatentCircuit
from pcbench.circuits.leaves import BERNOULLI, Family
from pcbench.circuits.region_graph import RegionGraph, StructureError
from pcbench.circuits.sums import Scaled, SumWeights, mix_products
from pcbench.models.density import log_sum_exp

UNREACHED = -1
# The levels that start out keeping the classes apart. Below them, sharing units fits far better.
DEALT_LEVELS = 2

Rectangle = tuple[int, int, int, int]
"""Top, bottom, left and right, as lines of the grid."""


class PoonDomingos(LatentCircuit):
    """Every rectangle of patches is a region, which mixes all ways to cut it in two.

    The image is cut into `pieces` strips along each axis, or into single pixels if it is smaller.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        pieces: int,
        units: int,
        classes: int = 1,
        family: Family = BERNOULLI,
    ) -> None:
        super().__init__(shape[0] * shape[1], classes)
        self.graph = rectangle_graph(shape, pieces)
        self.add_leaves(family, self.graph.leaf_scopes, units)
        tables = [torch.tensor(list(level)) for _, level in groupby(self.graph.inner_regions, len)]
        self.levels = nn.ModuleList(
            _Level(table, units, classes if table is tables[-1] else units) for table in tables
        )
        self.prior = SumWeights(classes, spread=0.0)

    @torch.no_grad()
    def initialise(self, x: Tensor, y: Tensor | None) -> None:
        self._deal_out(x, y, DEALT_LEVELS, nudged=True)
        if y is not None:
            self.prior.logits.copy_(start.log_frequencies(y, self.classes))

    def become_naive_bayes(self, x: Tensor, y: Tensor | None) -> bool:
        if self.leaves.shape[1] < self.classes:
            return False
        self._deal_out(x, y, len(self.levels), nudged=False)
        return True

    def _deal_out(self, x: Tensor, y: Tensor | None, levels: int, nudged: bool) -> None:
        owners = start.unit_owners(self.leaves.shape[1], self.classes)
        self.leaves.initialise(x, y, owners, nudged=nudged)
        for level in self.levels[-levels:]:
            assert isinstance(level, _Level)
            above = torch.arange(self.classes) if level is self.levels[-1] else owners
            start.favour_own(level.pairs, above, start.product_owners(owners, owners))

    def upward(self, leaf_log_values: Tensor) -> Tensor:
        root = self.levels[-1](self._below_root(leaf_log_values))
        log_joint: Tensor = root[0].T + self.prior().log()
        return log_joint

    def draw_leaves(
        self, leaf_log_values: Tensor, y: Tensor, generator: torch.Generator | None
    ) -> tuple[Tensor, Tensor]:
        regions = self._below_root(leaf_log_values)
        unit = torch.cat([y.new_full((len(y), len(regions)), UNREACHED), y[:, None]], 1)
        for level in reversed(self.levels):
            assert isinstance(level, _Level)
            unit = level.hand_down(regions, unit, generator)
        return torch.arange(unit.shape[1], device=y.device).expand_as(unit), unit

    def _below_root(self, leaf_log_values: Tensor) -> Tensor:
        regions = leaf_log_values
        for level in self.levels[:-1]:
            regions = torch.cat([regions, level(regions)])
        return regions


class _Level(nn.Module):
    """The regions with the same number of cuts, and so of patches along their two sides."""

    halves: Tensor  # (regions, cuts, 2)

    def __init__(self, halves: Tensor, units: int, outputs: int) -> None:
        super().__init__()
        regions, cuts, _ = halves.shape
        self.register_buffer("halves", halves, persistent=False)
        self.pairs = SumWeights(regions * cuts, outputs, units**2)
        self.cuts = SumWeights(regions, outputs, cuts, spread=0.0)

    def forward(self, below: Tensor) -> Tensor:
        return log_sum_exp(self._by_cut(below), 1)

    def hand_down(self, below: Tensor, unit: Tensor, generator: torch.Generator | None) -> Tensor:
        """`unit` (n, regions up to this level) holds the unit that a row reached in each region.
        Choose a cut and a pair of units for those of this level, and return the earlier columns."""
        regions, cuts, _ = self.halves.shape
        lower, own = unit[:, :-regions], unit[:, -regions:]
        row = torch.arange(len(unit), device=unit.device)[:, None]
        region, output = torch.arange(regions, device=unit.device), own.clamp_min(0)
        cut = choose(self._by_cut(below)[region, :, output, row].softmax(2), generator)
        halves = self.halves[region, cut]
        left, right = below[halves, :, row[..., None]].unbind(2)
        log_weights = self.pairs()[region * cuts + cut, output].log()
        products = (left[..., None] + right[..., None, :]).flatten(2)
        pair = choose((log_weights + products).softmax(2), generator)
        drawn = torch.stack([pair // below.shape[1], pair % below.shape[1]], 2)
        drawn = drawn.masked_fill(own[..., None] == UNREACHED, UNREACHED)
        return lower.scatter_reduce(1, halves.flatten(1), drawn.flatten(1), "amax")

    def _by_cut(self, below: Tensor) -> Tensor:
        """Each cut's weighted log value: (regions, cuts, outputs, n)."""
        halves = Scaled.from_log(below.index_select(0, self.halves.permute(2, 0, 1).flatten()))
        mixed = mix_products(self.pairs(), halves).log().unflatten(0, self.halves.shape[:2])
        weighted: Tensor = mixed + self.cuts().log().mT[..., None]
        return weighted


def rectangle_graph(shape: tuple[int, int], pieces: int) -> RegionGraph:
    rows, columns = (
        np.linspace(0, side, min(side, pieces) + 1).round().astype(int).tolist() for side in shape
    )
    spans = (combinations(range(len(lines)), 2) for lines in (rows, columns))
    rectangles = sorted(((*r, *c) for r, c in product(*spans)), key=lambda own: len(_cuts(own)))
    if len(rectangles) < 2:
        raise StructureError("A Poon-Domingos circuit needs at least two patches.")
    number = {rectangle: index for index, rectangle in enumerate(rectangles)}
    pixels = np.arange(shape[0] * shape[1]).reshape(shape)
    scopes = tuple(
        tuple(pixels[slice(*across), slice(*along)].ravel().tolist())
        for across, along in product(pairwise(rows), pairwise(columns))
    )
    inner = tuple(
        tuple((number[first], number[second]) for first, second in _cuts(rectangle))
        for rectangle in rectangles[len(scopes) :]
    )
    return RegionGraph(pixels.size, scopes, inner)


def _cuts(rectangle: Rectangle) -> list[tuple[Rectangle, Rectangle]]:
    top, bottom, left, right = rectangle
    return [
        *(((top, at, left, right), (at, bottom, left, right)) for at in range(top + 1, bottom)),
        *(((top, bottom, left, at), (top, bottom, at, right)) for at in range(left + 1, right)),
    ]
