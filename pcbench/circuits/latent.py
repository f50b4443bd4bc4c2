"""Circuits that mix leaf units. One backward pass through them gives every leaf's flow."""

from abc import abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor

from pcbench.circuits.centred import CentredLeaves, CentredMixedLeaves
from pcbench.circuits.circuit import Circuit, choose
from pcbench.circuits.leaves import BernoulliLeaves, Family, GaussianLeaves, Leaves
from pcbench.circuits.mixed import MixedLeaves
from pcbench.circuits.region_graph import Scope
from pcbench.circuits.tied import BinnedLeaves, LimitedLeaves, TiedGaussianLeaves, TiedMixedLeaves
from pcbench.models.base import frozen
from pcbench.models.density import FlipWalk, observe
from pcbench.models.precision import full_precision

FAMILIES: dict[str, type[Leaves | MixedLeaves]] = {
    "bernoulli": BernoulliLeaves,
    "gaussian": GaussianLeaves,
    "mixed": MixedLeaves,
    "tied_bernoulli": LimitedLeaves,
    "tied_gaussian": TiedGaussianLeaves,
    "tied_mixed": TiedMixedLeaves,
    "binned": BinnedLeaves,
    "centred_gaussian": CentredLeaves,
    "centred_mixed": CentredMixedLeaves,
}


class LatentCircuit(Circuit):
    leaves: Leaves | MixedLeaves
    worst_case_by = "convexity"

    def add_leaves(self, family: Family, scopes: Sequence[Scope], units: int) -> None:
        settings = {key: value for key, value in family.items() if key != "name"}
        self.leaves = FAMILIES[family["name"]](self.variables, scopes, units, **settings)
        self.binary, self.column_levels = self.leaves.binary, self.leaves.levels

    @abstractmethod
    def upward(self, leaf_log_values: Tensor) -> Tensor:
        """log p(x, y) as (n, classes), from the leaves' (regions, units, n)."""

    @abstractmethod
    def draw_leaves(
        self, leaf_log_values: Tensor, y: Tensor, generator: torch.Generator | None
    ) -> tuple[Tensor, Tensor]:
        """Sample the sums' choices given the evidence; return the leaf regions and units reached.

        Both are (n, m), and each row's m regions cover every variable once.
        """

    def count_parameters(self) -> int:
        return super().count_parameters() - self.leaves.padding_parameters()

    @torch.no_grad()
    def tangent(self, x: Tensor, y: Tensor | None = None) -> tuple[Tensor, Tensor]:
        assert isinstance(self.leaves, BernoulliLeaves)
        with full_precision(x.device):
            log_prob, flows = self._flows(x, y)
            return log_prob, self.leaves.gradient(flows)

    @torch.no_grad()
    def flipped_logits(self, x: Tensor) -> Tensor:
        """The classes share one forward pass."""
        assert isinstance(self.leaves, BernoulliLeaves | MixedLeaves)
        with (
            frozen(self),
            full_precision(x.device),
            torch.inference_mode(False),
            torch.enable_grad(),
        ):
            start = self._leaf_log_values(x.detach().clone()).requires_grad_()
            logits = self.upward(start)
            flows = (torch.autograd.grad(own, start, retain_graph=True) for own in logits.sum(0))
            ratios = [self.leaves.flip_log_ratios(x, own) for (own,) in flows]
        return logits[:, None] + torch.stack(ratios, 2)

    def flip_walk(self, x: Tensor, y: Tensor | None) -> FlipWalk:
        return (_LeafWalk if self.binary else FlipWalk)(self, x, y)

    def _leaf_log_values(self, x: Tensor) -> Tensor:
        log_values: Tensor = self.leaves(x, self.may_miss_values(x))
        return log_values

    def _log_joint(self, x: Tensor) -> Tensor:
        return self.upward(self._leaf_log_values(x))

    def _flip_log_ratios(self, x: Tensor, y: Tensor | None) -> Tensor:
        assert isinstance(self.leaves, BernoulliLeaves | MixedLeaves)
        return self.leaves.flip_log_ratios(x, self._flows(x, y)[1])

    def _means(self, x: Tensor, y: Tensor | None) -> Tensor:
        return self.leaves.expected(x, self._flows(x, y)[1])

    def _draw(self, x: Tensor, y: Tensor | None, generator: torch.Generator | None) -> Tensor:
        log_values = self._leaf_log_values(x)
        if y is None:
            y = choose(self.upward(log_values).softmax(1), generator)
        return self.leaves.drawn(*self.draw_leaves(log_values, y, generator), generator)

    def _flows(self, x: Tensor, y: Tensor | None) -> tuple[Tensor, Tensor]:
        with frozen(self):
            return self.flows_from(self._leaf_log_values(x.detach()), y)

    def flows_from(self, leaf_log_values: Tensor, y: Tensor | None) -> tuple[Tensor, Tensor]:
        """`log_prob` of a frozen circuit, and its derivative by each leaf unit's log value."""
        with torch.inference_mode(False), torch.enable_grad():
            # Autograd refuses tensors that were made in inference mode.
            start = leaf_log_values.clone() if leaf_log_values.is_inference() else leaf_log_values
            start = start.detach().requires_grad_()
            log_prob = observe(self.upward(start), None if y is None else y.clone())
            return log_prob.detach(), torch.autograd.grad(log_prob.sum(), start)[0]


class _LeafWalk(FlipWalk):
    """A flip changes only the leaves that hold its bit, so the others are not computed again."""

    model: LatentCircuit

    def __init__(self, model: LatentCircuit, x: Tensor, y: Tensor | None) -> None:
        super().__init__(model, x, y)
        assert isinstance(model.leaves, BernoulliLeaves)
        self.leaves = model.leaves
        self.pending: list[tuple[Tensor, Tensor]] = []
        with full_precision(x.device):
            self.log_values = model._leaf_log_values(self.x)

    def log_ratios(self) -> Tensor:
        while self.pending:
            self.leaves.shift(self.log_values, *self.pending.pop())
        with full_precision(self.x.device):
            flows = self.model.flows_from(self.log_values, self.y)[1]
            return self.leaves.flip_log_ratios(self.x, flows)

    def flip(self, bit: Tensor, wanted: Tensor) -> None:
        change = torch.where(wanted, 1 - 2 * self.x.gather(1, bit), 0)
        self.pending.append((bit[:, 0], change[:, 0]))  # a search's last flip needs no update
        super().flip(bit, wanted)
