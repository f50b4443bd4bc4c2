"""Matrix products between the variables and the regions that hold them.

`slots` (regions, width) names the variable in each place of each region; the index `variables`
marks padding. What a region reads is gathered a block at a time, and never kept.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd.function import once_differentiable
from torch.nn import functional

from pcbench.circuits.blocks import region_blocks


def slot_product(weights: Tensor, columns: Sequence[Tensor], slots: Tensor) -> Tensor:
    """`weights` (regions, units, width × kinds) times each region's entries of `columns`, which
    are kinds × (n, variables). Returns (regions, units, n)."""
    product: Tensor = _SlotProduct.apply(weights, torch.stack([c.T for c in columns], 1), slots)
    return product


def slot_sums(weights: Tensor, values: Tensor, slots: Tensor, variables: int) -> Tensor:
    """`slot_product` transposed: `values` (regions, units, n) to (variables, kinds, n)."""
    kinds, n = weights.shape[2] // slots.shape[1], values.shape[2]
    total = values.new_zeros(variables + 1, kinds * n)
    size = slots.shape[1] * n  # large blocks, since each scatter has to sort its index
    for own_slots, own_weights, own in region_blocks(size, slots, weights, values):
        index = own_slots.reshape(-1, 1).expand(-1, kinds * n)  # far faster than index_add_
        total.scatter_add_(0, index, torch.bmm(own_weights.mT, own).view(index.shape))
    return total[:-1].view(variables, kinds, n)


class _SlotProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, columns: Tensor, slots: Tensor) -> Tensor:
        table = functional.pad(columns, (0, 0, 0, 0, 0, 1))
        ctx.save_for_backward(weights, table, slots)
        if table.is_cpu and table.dtype == torch.float32 and table.numel() and len(slots) > 1:
            return _weighted_lookup(weights.detach(), table, slots)
        product = table.new_empty(*weights.shape[:2], table.shape[2])
        size = weights.shape[2] * table.shape[2]
        for own_slots, own_weights, out in region_blocks(size, slots, weights, product):
            torch.bmm(own_weights, _gather(table, own_slots), out=out)
        return product

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        weights, table, slots = ctx.saved_tensors
        to_weights = to_columns = None
        if ctx.needs_input_grad[0]:
            to_weights = weights.new_empty(weights.shape)
            size = weights.shape[2] * table.shape[2]
            for own_slots, own, out in region_blocks(size, slots, gradient, to_weights):
                torch.bmm(own, _gather(table, own_slots).mT, out=out)
        if ctx.needs_input_grad[1]:
            to_columns = slot_sums(weights, gradient, slots, len(table) - 1)
        return to_weights, to_columns, None


def _weighted_lookup(weights: Tensor, table: Tensor, slots: Tensor) -> Tensor:
    """The same product without a gather: twice as fast where torch has a kernel for it."""
    kinds = table.shape[1]
    rows = slots.int()[:, None, :, None] * kinds + torch.arange(kinds, dtype=torch.int32)
    bags = rows.flatten(2).expand(weights.shape).flatten(0, 1)
    product = functional.embedding_bag(
        bags, table.flatten(0, 1), mode="sum", per_sample_weights=weights.flatten(0, 1)
    )
    return product.view(*weights.shape[:2], -1).detach()  # autograd forbids writing to a view


def _gather(table: Tensor, slots: Tensor) -> Tensor:
    """(variables + 1, kinds, n) to (regions, width × kinds, n)."""
    return torch.unflatten(table.index_select(0, slots.flatten()), 0, slots.shape).flatten(1, 2)
