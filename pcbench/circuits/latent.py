"""Circuits that mix leaf units. One backward pass through them gives every leaf's flow."""

from abc import abstractmethod

import torch
from torch import Tensor

from pcbench.circuits.circuit import Circuit, choose, observe
from pcbench.circuits.leaves import BernoulliLeaves, Leaves
from pcbench.model import frozen


class LatentCircuit(Circuit):
    leaves: Leaves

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
    def tangent(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """log p(x) and its gradient, for bits relaxed to real values: (n,), (n, variables)."""
        assert isinstance(self.leaves, BernoulliLeaves)
        log_prob, flows = self._flows(x, None)
        return log_prob, self.leaves.gradient(flows)

    def _log_joint(self, x: Tensor) -> Tensor:
        return self.upward(self.leaves(x))

    def _flip_log_ratios(self, x: Tensor, y: Tensor | None) -> Tensor:
        assert isinstance(self.leaves, BernoulliLeaves)
        return self.leaves.flip_ratios(x, self._flows(x, y)[1]).log()

    def _means(self, x: Tensor, y: Tensor | None) -> Tensor:
        return self.leaves.weigh(self.leaves.means().mT[:, :, None], self._flows(x, y)[1])[0]

    def _draw(self, x: Tensor, y: Tensor | None, generator: torch.Generator | None) -> Tensor:
        log_values = self.leaves(x)
        if y is None:
            y = choose(self.upward(log_values).softmax(1), generator)
        region, unit = self.draw_leaves(log_values, y, generator)
        drawn = self.leaves.draw(region, unit, generator).flatten(1)
        slots = self.leaves.slots[region].flatten(1)
        return x.new_empty(len(x), self.variables + 1).scatter_(1, slots, drawn)[:, :-1]

    def _flows(self, x: Tensor, y: Tensor | None) -> tuple[Tensor, Tensor]:
        """`log_prob`, and its derivative by each leaf unit's log value: (regions, units, n)."""
        with frozen(self), torch.inference_mode(False), torch.enable_grad():
            log_values = self.leaves(x.detach()).requires_grad_()
            # Autograd refuses to save labels that were made in inference mode.
            log_prob = observe(self.upward(log_values), None if y is None else y.clone())
            return log_prob.detach(), torch.autograd.grad(log_prob.sum(), log_values)[0]
