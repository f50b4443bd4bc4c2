"""What circuits and neural baselines have in common."""

import inspect
from abc import ABC
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from pcbench.data.preprocessing import BIT, Preprocessing
from pcbench.models.changes import Changes, changes_of
from pcbench.models.precision import full_precision

Rows = Tensor | ArrayLike

ACCELERATOR_CHUNK = 2048
CHECKED_ROWS = 4096  # at a time


class Model(nn.Module, ABC):
    """Maps preprocessed rows (n, variables) to logits (n, classes)."""

    marginalises = False  # whether NaN may stand for a missing value
    fitted = False  # whether it has fitted weights before any training
    column_levels: tuple[int, ...] = ()  # of its columns, unless they are all bits or all numbers
    cpu_chunk = 128  # rows in a pass: few enough for the cache

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *arguments: Any, **named: Any) -> Self:
        model = super().__new__(cls)
        model._arguments = arguments, named
        return model

    def __init__(self, variables: int, classes: int) -> None:
        super().__init__()
        self.variables = variables
        self.classes = classes
        self.preprocessing = Preprocessing.identity(variables)
        self.class_names: tuple[str, ...] = ()
        self._vetted_with_missing: bool | None = None

    def structure(self) -> dict[str, Any]:
        """The constructor's arguments. To be stored, they must be plain Python values."""
        arguments, named = self._arguments
        bound = inspect.signature(type(self).__init__).bind(self, *arguments, **named)
        bound.apply_defaults()
        return {name: value for name, value in bound.arguments.items() if value is not self}

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    @property
    def changes(self) -> Changes:
        """Without `column_levels`, as if every variable were a bit."""
        return changes_of(self.column_levels or (BIT,) * self.variables, self.device)

    @property
    def chunk(self) -> int:
        return self.cpu_chunk if self.device.type == "cpu" else ACCELERATOR_CHUNK

    def count_parameters(self) -> int:
        return sum(parameter.numel() for parameter in self.parameters())

    def log_prior(self) -> Tensor | float:
        """A term that training adds to the log-likelihood of the whole training split."""
        return 0.0

    def become_naive_bayes(self, x: Tensor, y: Tensor | None) -> bool:
        """Turn this untrained model into the naive Bayes of these rows, and say whether it can be
        that. If not, its weights may be left in any state."""
        return False

    def as_rows(self, x: Rows) -> Tensor:
        """Convert x to an (n, variables) tensor of this model's dtype, on its device."""
        if hasattr(x, "iloc"):
            raise ValueError(
                "model.preprocessing.transform turns a DataFrame into the model's input."
            )
        rows = torch.as_tensor(x, dtype=next(self.parameters()).dtype, device=self.device)
        if rows.ndim != 2 or rows.shape[1] != self.variables:
            raise ValueError(
                f"Expected rows of shape (n, {self.variables}), got {tuple(rows.shape)}. "
                "model.preprocessing.transform turns raw rows into the model's input."
            )
        if self.inspects(rows):
            self._check_all(rows)
        return rows

    def encoded(self, rows: Tensor) -> Tensor:
        """For a network: with its categories one-hot."""
        return self.changes.one_hot(rows) if self.column_levels else rows

    def check(self, rows: Tensor) -> None:
        """Raise ValueError for values that this model cannot take."""
        if not self.marginalises and rows.isnan().any():
            raise ValueError("A neural network cannot handle missing values (NaN); a circuit can.")
        if self.column_levels:
            changes_of(self.column_levels, rows.device).check(rows)

    @contextmanager
    def vetted(self, *samples: Tensor) -> Iterator[None]:
        """Check these rows now, and until the block ends take all rows on an accelerator to be
        like them. Reading a value back would stall it in the middle of a step."""
        if self._vetted_with_missing is not None:
            yield
            return
        for rows in samples:
            self._check_all(rows)
        missing = any(map(self.may_miss_values, samples))
        parts = [module for module in self.modules() if isinstance(module, Model)]
        for part in parts:
            part._vetted_with_missing = missing
        try:
            yield
        finally:
            for part in parts:
                part._vetted_with_missing = None

    def inspects(self, rows: Tensor) -> bool:
        return rows.is_cpu or self._vetted_with_missing is None

    def may_miss_values(self, rows: Tensor) -> bool:
        if self.inspects(rows):
            return bool(rows.detach().sum().isnan())  # several times faster than isnan().any()
        return bool(self._vetted_with_missing)

    def _check_all(self, rows: Tensor) -> None:
        for chunk in rows.detach().split(CHECKED_ROWS):
            self.check(chunk)


@contextmanager
def frozen(model: nn.Module) -> Iterator[None]:
    """Hold a model in eval mode, with no parameter gradients, as an attacker meets it. Gradients
    in its input keep their full precision."""
    device = next((parameter.device for parameter in model.parameters()), torch.device("cpu"))
    was_training = model.training
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    if was_training:
        model.eval()
    for parameter in trainable:
        parameter.requires_grad_(False)
    try:
        with full_precision(device):
            yield
    finally:
        for parameter in trainable:
            parameter.requires_grad_(True)
        if was_training:
            model.train()
