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
    """`weights` (regions, units, kinds × width) times each region's entries of `columns`, which
    are kinds × (n, variables). Returns (regions, units, n)."""
    product: Tensor = _SlotProduct.apply(weights, torch.stack([c.T for c in columns]), slots)
    return product


def slot_sums(weights: Tensor, values: Tensor, slots: Tensor, variables: int) -> Tensor:
    """`slot_product` transposed: `values` (regions, units, n) to (kinds, n, variables)."""
    kinds, n = weights.shape[2] // slots.shape[1], values.shape[2]
    total = values.new_zeros(kinds * (variables + 1), n)
    rows = _table_rows(slots, kinds, variables)
    for own_rows, own_weights, own in region_blocks(rows.shape[1] * n, rows, weights.mT, values):
        # index_add_ is several times slower.
        index = own_rows.reshape(-1, 1).expand(-1, n)
        total.scatter_add_(0, index, torch.bmm(own_weights, own).flatten(0, 1))
    return total.view(kinds, variables + 1, n)[:, :-1].mT


class _SlotProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, weights: Tensor, columns: Tensor, slots: Tensor) -> Tensor:
        kinds, ctx.variables, n = columns.shape
        table = functional.pad(columns, (0, 0, 0, 1)).flatten(0, 1)
        rows = _table_rows(slots, kinds, ctx.variables)
        ctx.save_for_backward(weights, table, rows, slots)
        product = table.new_empty(*weights.shape[:2], n)
        for own_rows, own_weights, out in region_blocks(rows.shape[1] * n, rows, weights, product):
            torch.bmm(own_weights, _gather(table, own_rows), out=out)
        return product

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        weights, table, rows, slots = ctx.saved_tensors
        to_weights = to_columns = None
        if ctx.needs_input_grad[0]:
            to_weights = weights.new_empty(weights.shape)
            size = rows.shape[1] * table.shape[1]
            for own_rows, own, out in region_blocks(size, rows, gradient, to_weights):
                torch.bmm(own, _gather(table, own_rows).mT, out=out)
        if ctx.needs_input_grad[1]:
            to_columns = slot_sums(weights, gradient, slots, ctx.variables).mT
        return to_weights, to_columns, None


def _table_rows(slots: Tensor, kinds: int, variables: int) -> Tensor:
    if kinds == 1:
        return slots
    return torch.cat([slots + kind * (variables + 1) for kind in range(kinds)], 1)


def _gather(table: Tensor, rows: Tensor) -> Tensor:
    return table.index_select(0, rows.flatten()).view(*rows.shape, table.shape[1])
