"""Expectation maximisation as a torch optimiser, so that every training loop can drive it."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn

from pcbench.circuits.layer import Layer, Terms

# Below this a unit's counts are rounding noise, so it keeps its parameters.
MIN_FLOW = 1e-20


class ExpectationMaximisation(torch.optim.Optimizer):
    """Stepwise EM: the parameters are the M-step's solution for a running average of the counts.

    An update gathers counts over `batches_per_update` steps and gives them the weight `lr` in
    that average. Full EM is `lr=1` with one update an epoch.

    `step` needs a closure that back-propagates the negative log-likelihood of a batch, summed
    and divided by `batch_size`. `pseudocount` is added to every distribution's counts in an update.
    """

    def __init__(
        self,
        model: nn.Module,
        lr: float,
        batches_per_update: int = 1,
        batch_size: int = 1,
        pseudocount: float = 0.0,
    ) -> None:
        super().__init__(model.parameters(), {"lr": lr})
        self.layers = [module for module in model.modules() if isinstance(module, Layer)]
        self.batches_per_update = batches_per_update
        self.batch_size = batch_size
        self.pseudocount = pseudocount
        self._batches = 0
        self._gradients: dict[Layer, Terms] = {}
        self._running: dict[Layer, Tensor] = {}

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        if closure is None:
            raise ValueError("EM needs a closure that computes the loss and calls backward.")
        with ExitStack() as stack, torch.enable_grad():
            for layer in self.layers:
                stack.enter_context(layer.pinned(layer.counters()))
            loss = closure()
            for layer in self.layers:
                self._accumulate(layer, layer.terms())
            self._batches += 1
            if self._batches == self.batches_per_update:
                self._update()
        return loss

    def state_dict(self) -> dict[str, Any]:
        """Between two updates, when no counts are pending."""
        return super().state_dict() | {"running": list(map(self._running.get, self.layers))}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._running = {
            layer: flows.to(next(layer.parameters()).device)
            for layer, flows in zip(self.layers, state_dict["running"], strict=True)
            if flows is not None
        }

    def _accumulate(self, layer: Layer, terms: Terms) -> None:
        if layer not in self._gradients:
            self._gradients[layer] = tuple(map(torch.zeros_like, terms))
        for total, term in zip(self._gradients[layer], terms, strict=True):
            if not layer.training or term.grad is None:
                raise RuntimeError("EM got no counts. The model must be in training mode.")
            total.sub_(term.grad, alpha=self.batch_size)

    @torch.no_grad()
    def _update(self) -> None:
        lr = self._newest_weight()
        for layer, gradients in self._gradients.items():
            flows = layer.unit_flows(gradients)
            new = flows + self.pseudocount
            running = self._running[layer] = self._running.get(layer, new).lerp(new, lr)
            # Averaging counts moves each unit by the share of its flow that is new.
            step = torch.where(flows > MIN_FLOW, lr * new / running, 0).clamp_max(1)
            layer.maximise(gradients, step, self.pseudocount)
        self._batches = 0
        self._gradients = {}

    def _newest_weight(self) -> float:
        return float(self.param_groups[0]["lr"])


class AveragedEm(ExpectationMaximisation):
    """Updates after every batch, weighing all batches of an epoch alike; each new epoch forgets
    the share `lr` of the past.

    Without latent variables or an adversary, every epoch so ends on the closed-form estimate.
    Against an adversary, the averaging stops best responses from oscillating.
    """

    def __init__(
        self, model: nn.Module, lr: float, batches_per_epoch: int, batch_size: int = 1
    ) -> None:
        super().__init__(model, lr, batch_size=batch_size)
        self.batches_per_epoch = batches_per_epoch
        self._updates = 0
        self._remembered = 0.0  # in batches

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"average": (self._updates, self._remembered)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._updates, self._remembered = state_dict["average"]

    def _newest_weight(self) -> float:
        if self._updates % self.batches_per_epoch == 0:
            self._remembered *= 1 - super()._newest_weight()
        self._updates += 1
        self._remembered += 1
        return 1 / self._remembered
