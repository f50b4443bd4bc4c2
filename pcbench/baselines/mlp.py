"""A multi-layer perceptron, sized to match a circuit."""

from bisect import bisect_left
from itertools import pairwise
from typing import Any

from torch import Tensor, nn

from pcbench.model import Model, Rows


class Mlp(Model):
    """`depth` hidden ReLU layers of `width` units."""

    def __init__(self, variables: int, classes: int, depth: int, width: int) -> None:
        super().__init__(variables, classes)
        self.depth = depth
        self.width = width
        self.layers = nn.Sequential()
        for inputs, outputs in pairwise([variables, *[width] * depth]):
            self.layers.extend([_dense(inputs, outputs), nn.ReLU()])
        self.layers.append(_dense(width, classes))

    @classmethod
    def matching(cls, variables: int, classes: int, depth: int, parameters: int) -> "Mlp":
        """The MLP of this depth whose parameter count is closest to `parameters`."""

        def count(width: int) -> int:
            sizes = [variables, *[width] * depth, classes]
            return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))

        above = bisect_left(range(parameters + 1), parameters, lo=2, key=count)
        width = min(above - 1, above, key=lambda width: abs(count(width) - parameters))
        return cls(variables, classes, depth, width)

    def structure(self) -> dict[str, Any]:
        return {
            "variables": self.variables,
            "classes": self.classes,
            "depth": self.depth,
            "width": self.width,
        }

    def forward(self, x: Rows) -> Tensor:
        rows = self.as_rows(x)
        if rows.isnan().any():
            raise ValueError("An MLP cannot handle missing values (NaN); a circuit can.")
        logits: Tensor = self.layers(rows)
        return logits


def _dense(inputs: int, outputs: int) -> nn.Linear:
    """Initialised as in the thesis."""
    layer = nn.Linear(inputs, outputs)
    nn.init.xavier_uniform_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer
