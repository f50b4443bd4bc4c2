"""A user's plain loss, dressed as a mode."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from pcbench.attacks.threat import Bounded, Room
from pcbench.errors import ConfigError, PcbenchError
from pcbench.models.base import Model
from pcbench.training.modes import Mode, Schedule


class OwnLoss(Mode):
    def __init__(
        self, model: Model, schedule: Schedule, loss: Callable[..., Any], norm: float
    ) -> None:
        super().__init__(model, schedule)
        self.loss, self.norm, self.room = loss, norm, Bounded()
        self.name, self.by_likelihood = type(loss).__name__, getattr(loss, "likelihood", False)
        if isinstance(loss, nn.Module) and list(loss.parameters()):
            raise ConfigError(f"{self.name} has parameters, but only the model's are trained.")

    @torch.enable_grad()  # an adversary takes gradients in validation too
    def losses(self, x: Tensor, y: Tensor | None) -> Tensor:
        losses = self.loss(self.model, x, y, Room(self.norm, self.room.bounds.clone()))
        if not (isinstance(losses, Tensor) and losses.shape == x.shape[:1]):
            found = tuple(losses.shape) if isinstance(losses, Tensor) else type(losses).__name__
            raise PcbenchError(
                f"{self.name} returned {found}, and must return one loss for each row: a tensor of "
                f"shape ({len(x)},). Give torch's losses reduction='none'."
            )
        if self.training and not losses.requires_grad:
            raise PcbenchError(f"The losses of {self.name} have no gradient by the model.")
        return losses
