"""What the neural baselines have in common."""

from typing import TypeVar

import torch
from torch import Tensor, nn

from pcbench.models.base import Model, Rows
from pcbench.models.precision import full_precision

L = TypeVar("L", nn.Linear, nn.Conv2d)


class Network(Model):
    """A stack of layers from flat rows to logits."""

    cpu_chunk = 256

    def __init__(self, variables: int, classes: int) -> None:
        super().__init__(variables, classes)
        self.layers = nn.Sequential()

    def forward(self, x: Rows) -> Tensor:
        rows = self.as_rows(x)
        with full_precision(rows.device):
            return torch.cat([self.layers(chunk) for chunk in self.encoded(rows).split(self.chunk)])


def glorot(layer: L) -> L:
    """Initialise as in the thesis."""
    nn.init.xavier_uniform_(layer.weight)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer
