"""Sum weights, and the arithmetic of the layers above the leaves.

Layers pass on probabilities scaled so that each region's largest is 1, plus one log-scale per
region. The batch is the last axis throughout, which keeps the small unit axes vectorised.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from pcbench.circuits.blocks import region_blocks
from pcbench.circuits.layer import Layer, Terms
from pcbench.models.density import LOG2_E

# A sum always holds one input scaled to 1, so its value is at least this. What float32 drops
# (below 1e-38) is then invisible, even after a flipped bit has multiplied it by 1e14.
WEIGHT_FLOOR = 1e-15


class Scaled(NamedTuple):
    """Unit k of region r has the log value log(values[r, k]) + log_scale[r, 0]."""

    values: Tensor  # (regions, units, n)
    log_scale: Tensor  # (regions, 1, n), a constant to autograd

    @classmethod
    def from_log(cls, log_values: Tensor) -> "Scaled":
        peak = log_values.detach().amax(1, keepdim=True)
        return cls(_ShiftedExp.apply(log_values, peak), peak)

    def rescaled(self) -> "Scaled":
        peak = self.values.detach().amax(1, keepdim=True)
        return Scaled(self.values / peak, self.log_scale + peak.log())

    def log(self) -> Tensor:
        return self.values.log() + self.log_scale


class _ShiftedExp(torch.autograd.Function):
    """exp(log_values − peak), with one temporary and a one-pass gradient."""

    @staticmethod
    def forward(ctx: Any, log_values: Tensor, peak: Tensor) -> Tensor:
        values = (log_values - peak).mul_(LOG2_E).exp2_()
        ctx.save_for_backward(values)
        return values

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return gradient * ctx.saved_tensors[0], None


def mix(weights: Tensor, inputs: Scaled) -> Scaled:
    """`weights` is (regions, outputs, units), or (1, …) if all regions share them."""
    shaped = weights.expand(len(inputs.values), -1, -1)
    return Scaled(torch.bmm(shaped, inputs.values), inputs.log_scale)


def mix_products(weights: Tensor, children: Scaled) -> Scaled:
    """Pair the first half of the regions with the second, and mix all products of their units.

    `weights` is (regions / 2, outputs, units²).
    """
    left_scale, right_scale = children.log_scale.chunk(2)
    left, right = children.values.chunk(2)
    if weights.shape[1] == 1:  # a root: summing over one side first leaves little to multiply
        values = (torch.bmm(weights.view(len(left), -1, left.shape[1]), right) * left).sum(1, True)
    else:
        values = _MixProducts.apply(weights, children.values)
    return Scaled(values, left_scale + right_scale)


class _MixProducts(torch.autograd.Function):
    """The products are ten times the size of the inputs, so they are made a block of regions
    at a time, and made again for the backward pass rather than kept."""

    @staticmethod
    def forward(ctx: Any, weights: Tensor, children: Tensor) -> Tensor:
        ctx.save_for_backward(weights, children)
        mixed = children.new_empty(*weights.shape[:2], children.shape[2])
        for block_weights, left, right, out in region_blocks(
            weights.shape[2] * children.shape[2], weights, *children.chunk(2), mixed
        ):
            torch.bmm(block_weights, _products(left, right), out=out)
        return mixed

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor]:
        weights, children = ctx.saved_tensors
        _, units, n = children.shape
        to_weights, to_children = (
            weights.new_empty(weights.shape),
            children.new_empty(children.shape),
        )
        for block_weights, left, right, from_above, to_block, to_left, to_right in region_blocks(
            2 * units * units * n,
            weights,
            *children.chunk(2),
            gradient.contiguous(),
            to_weights,
            *to_children.chunk(2),
        ):
            if ctx.needs_input_grad[0]:
                torch.bmm(from_above, _products(left, right).mT, out=to_block)
            to_products = torch.bmm(block_weights.mT, from_above).unflatten(1, (units, units))
            torch.sum(to_products * right[:, None], 2, out=to_left)
            torch.sum(to_products.mul_(left[:, :, None]), 1, out=to_right)
        return to_weights if ctx.needs_input_grad[0] else None, to_children


def _products(left: Tensor, right: Tensor) -> Tensor:
    return (left[:, :, None] * right[:, None]).flatten(1, 2)


class SumWeights(Layer):
    """Weights that sum to one over the last axis."""

    def __init__(self, *shape: int, spread: float = 1.0) -> None:
        super().__init__()
        self.logits = nn.Parameter(spread * torch.randn(shape))

    def forward(self) -> Tensor:
        return self.terms()[0]

    def derive_terms(self) -> Terms:
        return (self.logits.softmax(-1) + WEIGHT_FLOOR,)

    def unit_flows(self, gradients: Terms) -> Tensor:
        return (self.forward() * gradients[0]).sum(-1, keepdim=True)

    def maximise(self, gradients: Terms, step: Tensor, pseudocount: float) -> None:
        weights = self.forward()
        counts = weights * gradients[0] + pseudocount / weights.shape[-1]
        target = counts.div_(counts.sum(-1, keepdim=True)).nan_to_num_()  # no counts, no step
        torch.log(weights.lerp(target, step).clamp_min_(WEIGHT_FLOOR), out=self.logits)
