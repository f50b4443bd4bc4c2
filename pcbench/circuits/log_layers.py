"""Products and sums on log values (regions, units, n).

A product of four or more scaled probabilities can leave the range of float32, so circuits with
such products pass logs from layer to layer.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from pcbench.circuits.blocks import region_blocks
from pcbench.circuits.region_graph import StructureError

NO_REGION = -1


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
        if dense and min(map(len, children)) < self.arity:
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

    def forward(self, log_values: Tensor) -> Tensor:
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


def log_mix(weights: Tensor, log_values: Tensor) -> Tensor:
    """log(weights @ exp(log_values)). `weights` is (regions, outputs, units), or (1, …) if all
    regions share them."""
    mixed: Tensor = _LogMix.apply(weights, log_values)
    return mixed


class _LogMix(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, log_values: Tensor) -> Tensor:
        regions, units, n = log_values.shape
        outputs = weights.shape[1]
        scaled = log_values.new_empty(log_values.shape)
        sums, result = (log_values.new_empty(regions, outputs, n) for _ in range(2))
        for block_weights, logs, block_scaled, block_sums, out in region_blocks(
            2 * (units + outputs) * n,
            weights.expand(regions, -1, -1),
            log_values,
            scaled,
            sums,
            result,
        ):
            peak = logs.amax(1, keepdim=True)
            # On the CPU, torch's exp2 is several times faster than its exp.
            torch.sub(logs, peak, out=block_scaled).mul_(1 / math.log(2)).exp2_()
            torch.bmm(block_weights, block_scaled, out=block_sums)
            torch.log(block_sums, out=out).add_(peak)
        ctx.save_for_backward(weights, scaled, sums)
        return result

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
        weights, scaled, sums = ctx.saved_tensors
        to_sums = gradient / sums
        to_logs = torch.bmm(weights.mT.expand(len(scaled), -1, -1), to_sums).mul_(scaled)
        if not ctx.needs_input_grad[0]:
            return None, to_logs
        return torch.bmm(to_sums, scaled.mT).sum_to_size(weights.shape), to_logs


def log_dropout(log_values: Tensor, rate: float) -> Tensor:
    """Give random units the probability zero. A region never loses all of its units."""
    dropped = torch.rand_like(log_values) < rate
    return log_values.masked_fill(dropped & ~dropped.all(1, keepdim=True), -torch.inf)
