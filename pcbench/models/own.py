"""A user's plain `torch.nn.Module`, dressed as a pcbench model."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from pcbench.errors import PcbenchError
from pcbench.models.base import Model, Rows
from pcbench.models.changes import one_hot_width
from pcbench.models.density import Density
from pcbench.models.precision import full_precision
from pcbench.models.stored import stored_class


class OwnClassifier(Model):
    """`module` is the user's: it maps rows to logits."""

    def __init__(
        self,
        name: str,
        variables: int,
        classes: int,
        binary: bool,
        settings: dict[str, Any],
        levels: Sequence[int] = (),
    ) -> None:
        super().__init__(variables, classes)
        self.name, self.binary, self.column_levels = name, binary, tuple(levels)
        width = one_hot_width(variables, self.column_levels)
        kind = stored_class(name, nn.Module)
        self.module = kind(variables=width, classes=classes, **settings)
        self.marginalises = getattr(kind, "marginalises", False)
        if any(map(is_lazy, self.module.state_dict(keep_vars=True).values())):
            with torch.no_grad():  # lazy modules get their shapes from a first pass
                self.module.eval()(torch.zeros(2, width))
            self.module.train()

    def forward(self, x: Rows) -> Tensor:
        rows = self.as_rows(x)
        with full_precision(rows.device):
            return torch.cat(list(map(self.logits, rows.split(self.chunk))))

    def logits(self, x: Tensor) -> Tensor:
        logits = self.module(self.encoded(x).clone())  # it may work in place, on the dataset itself
        if not isinstance(logits, Tensor) or not logits.is_floating_point():
            found = getattr(logits, "dtype", f"a {type(logits).__name__}")
        elif logits.shape != (len(x), self.classes):
            found = f"the shape {tuple(logits.shape)}"
        else:
            return logits
        raise PcbenchError(
            f"{self.name} returned {found}. Its forward must return one float tensor of logits, "
            f"with the shape (rows, classes), here {(len(x), self.classes)}."
        )


class OwnDensity(OwnClassifier, Density):
    """Its logits are log p(x, y)."""

    def _log_joint(self, x: Tensor) -> Tensor:
        return self.logits(x)
