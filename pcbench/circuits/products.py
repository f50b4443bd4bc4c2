"""Layers of products, whose regions each multiply any number of the regions below."""

import math
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate, chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from pcbench.circuits.blocks import region_blocks
from pcbench.circuits.region_graph import StructureError
from pcbench.circuits.start import product_owners
from pcbench.circuits.sums import Scaled

NO_REGION = -1
# A sum lies between the weight floor of 1e-15 and 1. Begun at 1e30, a product of up to four stays
# within float32, and needs no logarithms.
HEADROOM = 1e30
DIRECT_ARITY = 4


class Products(nn.Module):
    """Region r multiplies the regions `children[r]` of the layer below.

    A depthwise product pairs unit c with unit c. A dense one takes every combination of units,
    and needs the same number of children everywhere.
    """

    table: Tensor  # (regions, most children), padded with NO_REGION

    def __init__(self, children: Sequence[Sequence[int]], below: int, dense: bool) -> None:
        super().__init__()
        self.dense = dense
        self.arity = max(map(len, children))
        self.identity = [list(own) for own in children] == [[child] for child in range(below)]
        self.padded = min(map(len, children)) < self.arity
        if dense and self.padded:
            raise StructureError("A dense product needs the same number of children everywhere.")
        padded = [[*own, *[NO_REGION] * (self.arity - len(own))] for own in children]
        self.register_buffer("table", torch.tensor(padded), persistent=False)
        parents: list[list[int]] = [[] for _ in range(below)]
        for region, own in enumerate(children):
            for child in own:
                parents[child].append(region)
        self.up, self.down = _Groups(children), _Groups(parents)

    def units(self, below: int) -> int:
        return int(below**self.arity) if self.dense else below

    def owners(self, below: Tensor) -> Tensor:
        """The class of each product, from those of the units that every region below has."""
        return reduce(product_owners, [below] * self.arity) if self.dense else below

    def forward(self, sums: Scaled, dropout: float = 0.0) -> Scaled:
        """The products of a layer of sums, with each region's largest scaled to 1."""
        if self.dense or self.arity > DIRECT_ARITY or dropout:
            log_values = self.of_logs(sums.log())
            return Scaled.from_log(log_dropout(log_values, dropout) if dropout else log_values)
        products, log_peaks = _MultiplyGroups.apply(sums.values, self)
        return Scaled(products, self.up(sums.log_scale) + log_peaks)

    def of_logs(self, log_values: Tensor) -> Tensor:
        if self.identity:
            return log_values
        if not self.dense:
            summed: Tensor = _SumGroups.apply(log_values, self.up, self.down)
            return summed
        product, *factors = (log_values.index_select(0, column) for column in self.table.T)
        for factor in factors:
            product = (product[:, :, None] + factor[:, None]).flatten(1, 2)
        return product

    def factors(self, region: Tensor, unit: Tensor, units_below: int) -> tuple[Tensor, Tensor]:
        """The regions and units that these products multiply: (n, m) to (n, m × arity)."""
        children = self.table[region].masked_fill(region[..., None] == NO_REGION, NO_REGION)
        units = unit[..., None].expand_as(children)
        if self.dense:
            places = units_below ** torch.arange(self.arity, device=unit.device).flip(0)
            units = units // places % units_below
        return children.flatten(1), units.flatten(1)


class _Groups(nn.Module):
    """Adds up groups of regions in one pass."""

    members: Tensor
    starts: Tensor

    def __init__(self, groups: Sequence[Sequence[int]]) -> None:
        super().__init__()
        starts = [0, *accumulate(map(len, groups[:-1]))]
        self.register_buffer("members", torch.tensor(list(chain(*groups))), persistent=False)
        self.register_buffer("starts", torch.tensor(starts), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        if not values.numel():
            return values.new_empty(len(self.starts), *values.shape[1:])
        rows = values.detach().flatten(1).contiguous()
        summed = functional.embedding_bag(self.members, rows, self.starts, mode="sum")
        return summed.view(-1, *values.shape[1:])


class _SumGroups(torch.autograd.Function):
    """The gradient of a sum over children is a sum over parents, which beats torch's scatter."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, up: _Groups, down: _Groups) -> Tensor:
        ctx.down = down
        return up.forward(values)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.down(gradient), None, None


class _MultiplyGroups(torch.autograd.Function):
    """Products of sums, scaled to a peak of 1, and the log of that peak."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, layer: Products) -> tuple[Tensor, Tensor]:
        products = values.new_empty(len(layer.table), *values.shape[1:])
        peaks = values.new_empty(len(layer.table), 1, values.shape[2])
        table = torch.cat([values, torch.ones_like(values[:1])]) if layer.padded else values
        blocks = region_blocks(4 * values[0].numel(), layer.table % len(table), products, peaks)
        for children, out, peak in blocks:
            first, *others = children.T
            torch.index_select(table, 0, first, out=out).mul_(HEADROOM)
            for child in others:
                out.mul_(table.index_select(0, child))
            out.div_(torch.amax(out, 1, keepdim=True, out=peak))
        ctx.down = layer.down
        ctx.save_for_backward(values, products)
        log_peaks = peaks.log_().sub_(math.log(HEADROOM))
        ctx.mark_non_differentiable(log_peaks)
        return products, log_peaks

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor, None]:
        values, products = ctx.saved_tensors
        return ctx.down(gradient * products).div_(values), None


def log_dropout(log_values: Tensor, rate: float) -> Tensor:
    """Give random units the probability zero. A region never loses all of its units."""
    dropped = torch.rand_like(log_values) < rate
    return log_values.masked_fill(dropped & ~dropped.all(1, keepdim=True), -torch.inf)
