"""The sums and products of a graph, a level at a time. `wiring` explains the words.

Values are logarithms, so no shape of graph can make one underflow. Their base is 2 in a pass, since
torch's exp2 is several times faster than its exp. The batch is the last axis.
"""

import math
from collections.abc import Callable
from itertools import groupby
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional

from pcbench.circuits.graphs.wiring import Wiring
from pcbench.circuits.layer import Layer, Terms
from pcbench.circuits.sums import WEIGHT_FLOOR
from pcbench.models.density import LOG2_E

LN_2 = math.log(2)

Saved = list[tuple[Tensor, Tensor]]
"""For each group of sums, its scaled terms and their totals."""


class Group(NamedTuple):
    shape: tuple[int, int, int]  # blocks, and each one's sums and terms
    units: slice
    terms: slice  # among those of its level
    weights: slice


class Level(NamedTuple):
    groups: list[Group]
    units: slice
    terms: slice


class Bags(NamedTuple):
    """Lists of rows of a table, one after another."""

    rows: Tensor
    starts: Tensor

    @classmethod
    def of(cls, rows: Tensor, sizes: Tensor) -> "Bags":
        return cls(rows.int(), (sizes.cumsum(0) - sizes).int())

    def sums(self, table: Tensor) -> Tensor:
        if not table.shape[1]:
            return table.new_empty(len(self.starts), 0)
        return functional.embedding_bag(self.rows, table, self.starts, mode="sum")


class Levels(Layer):
    """Its one term is the log weights, whose gradient is their flow."""

    owner: Tensor  # (weights,): the sum of each, counted among the sums
    roots: Tensor

    def __init__(self, wiring: Wiring, inputs: int) -> None:
        super().__init__()
        self.wiring, self.inputs = wiring, inputs
        self.levels = _levels(wiring["groups"], inputs)
        self.units = self.levels[-1].units.stop if self.levels else inputs
        self.products = len(wiring["factors"])
        shapes = [group.shape for level in self.levels for group in level.groups]
        sizes = [terms for blocks, sums, terms in shapes if terms > 1 for _ in range(blocks * sums)]
        self.sums = len(sizes)
        owner = torch.arange(self.sums).repeat_interleave(torch.tensor(sizes, dtype=torch.long))
        self.register_buffer("owner", owner, persistent=False)
        self.register_buffer("roots", torch.tensor(wiring["roots"]), persistent=False)
        self.logits = nn.Parameter(torch.zeros(len(owner)))
        self._bags: dict[torch.device, tuple[list[Bags], list[Bags]]] = {}

    def forward(self, inputs: Tensor) -> Tensor:
        """The roots' log values (n, roots), from those of the inputs (inputs, n)."""
        (log_weights,) = self.terms()
        if torch.is_grad_enabled() and (inputs.requires_grad or log_weights.requires_grad):
            roots: Tensor = _Pass.apply(self, inputs, log_weights)
            return roots.T
        return self.upward(inputs, log_weights)[self.roots].T * LN_2

    def upward(
        self,
        inputs: Tensor,
        log_weights: Tensor,
        saved: Saved | None = None,
        altered: Callable[[Tensor, Tensor], Tensor] | None = None,
    ) -> Tensor:
        """Every unit's value, in base 2. `altered` maps the natural log values of a group's sums
        and of their terms to what the sums pass on."""
        n, log2_weights = inputs.shape[1], (log_weights * LOG2_E)[:, None]
        values = inputs.new_empty(self.units, n)
        torch.mul(inputs, LOG2_E, out=values[: self.inputs])
        for level, factors in zip(self.levels, self.bags(inputs.device)[0], strict=True):
            products = factors.sums(values)
            for (blocks, sums, terms), units, own, weights in level.groups:
                if terms == 1:
                    values[units] = products[own]
                    continue
                scaled, out = products[own].view(blocks, terms, n), values[units]
                unweighted = scaled * LN_2 if altered else scaled
                if sums == 1:
                    products[own] += log2_weights[weights]
                peak = scaled.amax(1, keepdim=True)
                scaled.sub_(peak).exp2_()
                if sums == 1:
                    total = scaled.sum(1, keepdim=True)
                else:
                    total = torch.bmm(dense_weights(log_weights[weights], blocks, sums), scaled)
                out = torch.add(total.log2(), peak, out=out.view(blocks, sums, n))
                if altered:
                    out.copy_(altered(out * LN_2, unweighted) * LOG2_E)
                if saved is not None:
                    saved.append((scaled, total))
        return values

    def downward(
        self,
        root_flows: Tensor,
        log_weights: Tensor,
        saved: Saved,
        counts: Tensor | None = None,
        pick: Callable[[Tensor], Tensor] | None = None,
    ) -> Tensor:
        """The inputs' flows, from the roots' (roots, n). `counts` gets each weight's flow, summed
        over the rows. `pick` may replace the flows of a group's terms (blocks, terms, n)."""
        n, pending = root_flows.shape[1], list(saved)
        flows = root_flows.new_empty(self.products + len(root_flows), n)
        flows[self.products :] = root_flows
        to_inputs, *to_levels = self.bags(flows.device)[1]
        for level, parents in zip(reversed(self.levels), reversed(to_levels), strict=True):
            arriving, leaving, first = parents.sums(flows), flows[level.terms], level.units.start
            for (blocks, sums, terms), units, own, weights in reversed(level.groups):
                flow = arriving[units.start - first : units.stop - first]
                if terms == 1:
                    leaving[own] = flow
                    continue
                scaled, total = pending.pop()
                shares, out = flow.view_as(total).div_(total), leaving[own].view_as(scaled)
                if sums == 1:
                    torch.mul(scaled, shares, out=out)
                    if counts is not None:
                        torch.sum(leaving[own], 1, out=counts[weights])
                else:
                    dense = dense_weights(log_weights[weights], blocks, sums)
                    torch.mul(torch.bmm(dense.mT, shares), scaled, out=out)
                    if counts is not None:
                        counts[weights] = torch.bmm(shares, scaled.mT).mul_(dense).flatten()
                if pick:
                    out.copy_(pick(out))
        return to_inputs.sums(flows)

    def drawn(self, inputs: Tensor, y: Tensor, generator: torch.Generator | None) -> Tensor:
        """(n, variables): the inputs that each row reaches, as the sums choose at random."""

        def pick(flows: Tensor) -> Tensor:
            waits = torch.empty_like(flows).exponential_(generator=generator).clamp_min_(1e-30)
            first = (flows / waits).max(1, keepdim=True)
            return torch.zeros_like(flows).scatter_(1, first.indices, first.values.sign())

        saved: Saved = []
        (log_weights,) = self.terms()
        self.upward(inputs, log_weights, saved)
        start = functional.one_hot(y, len(self.roots)).T.to(inputs)
        reached = self.downward(start, log_weights, saved, pick=pick)
        return reached.T.topk(len(self.wiring["leaves"]), sorted=False).indices

    def bags(self, device: torch.device) -> tuple[list[Bags], list[Bags]]:
        """Each level's factors; and the terms that hold each unit, of the inputs and each level.
        A root's flow comes from a term of its own, after the others."""
        if device not in self._bags:
            with torch.inference_mode(False):
                sizes, children = self.wiring["factors"], self.wiring["children"]
                sizes = torch.cat([sizes, sizes.new_ones(len(self.roots))])
                children = torch.cat([children, children.new_tensor(self.wiring["roots"])])
                holders = torch.repeat_interleave(sizes)[children.argsort(stable=True)]
                units = [slice(0, self.inputs), *(level.units for level in self.levels)]
                self._bags[device] = (
                    _split(children, sizes, [level.terms for level in self.levels], device),
                    _split(holders, children.bincount(minlength=self.units), units, device),
                )
        return self._bags[device]

    def roundings(self) -> int:
        """A bound on the additions between a leaf and a root, as `Rounding` counts them."""
        factors = self.wiring["factors"]
        return sum(2 + int(factors[level.terms].max()) for level in self.levels) // 2

    def derive_terms(self) -> Terms:
        logits = self.logits.detach()
        peak = logits.new_zeros(self.sums).scatter_reduce_(
            0, self.owner, logits, "amax", include_self=False
        )
        shifted = self.logits - peak.index_select(0, self.owner)
        return (shifted - self._totals((shifted * LOG2_E).exp2()).log(),)

    def unit_flows(self, gradients: Terms) -> Tensor:
        return self._totals(gradients[0])

    def maximise(self, gradients: Terms, step: Tensor, pseudocount: float) -> None:
        counts = gradients[0] + pseudocount / self._totals(torch.ones_like(step))
        weights = self.terms()[0].exp().lerp(counts / self._totals(counts), step)
        self.logits.copy_(torch.where(step > 0, weights.clamp_min(WEIGHT_FLOOR).log(), self.logits))

    def _totals(self, values: Tensor) -> Tensor:
        """For each weight, the total over those of its sum."""
        totals = values.new_zeros(self.sums).scatter_add(0, self.owner, values)
        return totals.index_select(0, self.owner)


class _Pass(torch.autograd.Function):
    """Autograd would copy the table of all units for each group."""

    @staticmethod
    def forward(ctx: Any, levels: Levels, inputs: Tensor, log_weights: Tensor) -> Tensor:
        saved: Saved = []
        values = levels.upward(inputs, log_weights, saved)
        ctx.levels = levels
        ctx.save_for_backward(log_weights, *(tensor for pair in saved for tensor in pair))
        return values[levels.roots] * LN_2

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, Tensor, Tensor | None]:
        log_weights, *rest = ctx.saved_tensors
        counts = torch.empty_like(log_weights) if ctx.needs_input_grad[2] else None
        saved = list(zip(rest[::2], rest[1::2], strict=True))
        return None, ctx.levels.downward(gradient, log_weights, saved, counts), counts


def dense_weights(log_weights: Tensor, blocks: int, sums: int) -> Tensor:
    return (log_weights * LOG2_E).exp2_().clamp_min_(WEIGHT_FLOOR).view(blocks, sums, -1)


def _levels(groups: list[list[int]], inputs: int) -> list[Level]:
    levels, unit, term, weight = [], inputs, 0, 0
    for _, shapes in groupby(groups, lambda group: group[0]):
        own, first_unit, place = [], unit, 0
        for _, blocks, sums, terms in shapes:
            starts = unit, place, weight
            unit, place = unit + blocks * sums, place + blocks * terms
            weight += blocks * sums * terms * (terms > 1)
            own.append(Group((blocks, sums, terms), *map(slice, starts, (unit, place, weight))))
        levels.append(Level(own, slice(first_unit, unit), slice(term, term + place)))
        term += place
    return levels


def _split(rows: Tensor, sizes: Tensor, parts: list[slice], device: torch.device) -> list[Bags]:
    starts = [0, *sizes.cumsum(0).tolist()]
    rows, sizes = rows.to(device), sizes.to(device)
    return [Bags.of(rows[starts[own.start] : starts[own.stop]], sizes[own]) for own in parts]
