"""What circuits and neural baselines have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from pcbench.data.preprocessing import Preprocessing

Rows = Tensor | ArrayLike


class Model(nn.Module, ABC):
    """Maps preprocessed rows (n, variables) to logits (n, classes)."""

    def __init__(self, variables: int, classes: int) -> None:
        super().__init__()
        self.variables = variables
        self.classes = classes
        self.preprocessing = Preprocessing.identity(variables)
        self.class_names: tuple[str, ...] = ()

    @abstractmethod
    def structure(self) -> dict[str, Any]:
        """Constructor arguments that rebuild this model, as plain Python values."""

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def count_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def log_prior(self) -> Tensor | float:
        """A term that training adds to the log-likelihood of the whole training split."""
        return 0.0

    def as_rows(self, x: Rows) -> Tensor:
        """Convert x to an (n, variables) tensor of this model's dtype, on its device."""
        rows = torch.as_tensor(x, dtype=next(self.parameters()).dtype, device=self.device)
        if rows.ndim != 2 or rows.shape[1] != self.variables:
            raise ValueError(
                f"Expected rows of shape (n, {self.variables}), got {tuple(rows.shape)}. "
                "model.preprocessing.transform turns raw rows into the model's input."
            )
        return rows


@contextmanager
def frozen(model: nn.Module) -> Iterator[None]:
    """Hold a model in eval mode, with no parameter gradients, as an attacker meets it."""
    was_training = model.training
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    if was_training:
        model.eval()
    for parameter in trainable:
        parameter.requires_grad_(False)
    try:
        yield
    finally:
        for parameter in trainable:
            parameter.requires_grad_(True)
        if was_training:
            model.train()
