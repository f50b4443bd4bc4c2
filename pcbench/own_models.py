"""A user's plain `torch.nn.Module`, dressed as a pcbench model."""

from typing import Any

import torch
from torch import Tensor, nn

from pcbench.density import Density
from pcbench.errors import PcbenchError
from pcbench.model import Model, Rows
from pcbench.model_file import stored_class
from pcbench.precision import full_precision


class OwnClassifier(Model):
    """`module` is the user's: it maps rows to logits."""

    def __init__(
        self, name: str, variables: int, classes: int, binary: bool, settings: dict[str, Any]
    ) -> None:
        super().__init__(variables, classes)
        self.name, self.binary, self.settings = name, binary, settings
        kind = stored_class(name, nn.Module)
        self.module = kind(variables=variables, classes=classes, **settings)
        self.marginalises = getattr(kind, "marginalises", False)

    def structure(self) -> dict[str, Any]:
        names = ("name", "variables", "classes", "binary", "settings")
        return {name: getattr(self, name) for name in names}

    def forward(self, x: Rows) -> Tensor:
        rows = self.as_rows(x)
        with full_precision(rows.device):
            return torch.cat(list(map(self._log_joint, rows.split(self.chunk))))

    def _log_joint(self, x: Tensor) -> Tensor:
        logits: Tensor = self.module(x)
        if logits.shape != (len(x), self.classes):
            raise PcbenchError(
                f"{self.name} returned the shape {tuple(logits.shape)}; it must be "
                f"(rows, classes), here {(len(x), self.classes)}."
            )
        return logits


class OwnDensity(OwnClassifier, Density):
    """Its logits are log p(x, y)."""
