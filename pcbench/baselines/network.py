"""What the neural baselines have in common."""

from typing import TypeVar

import torch
from torch import Tensor, nn

from pcbench.model import Model, Rows

CHUNK = 256  # rows in a pass, so that memory does not grow with the test split

L = TypeVar("L", nn.Linear, nn.Conv2d)


class Network(Model):
    """A stack of layers from flat rows to logits."""

    def __init__(self, variables: int, classes: int) -> None:
        super().__init__(variables, classes)
        self.layers = nn.Sequential()

    def forward(self, x: Rows) -> Tensor:
        rows = self.as_rows(x)
        if rows.isnan().any():
            raise ValueError("A neural network cannot handle missing values (NaN); a circuit can.")
        return torch.cat([self.layers(chunk) for chunk in rows.split(CHUNK)])


def glorot(layer: L) -> L:
    """Initialise as in the thesis."""
    nn.init.xavier_uniform_(layer.weight)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer
