"""A multi-layer perceptron, sized to match a circuit."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

from torch import nn

from pcbench.baselines.network import Network, glorot
from pcbench.models.changes import one_hot_width


class Mlp(Network):
    """`depth` hidden ReLU layers of `width` units. Categories are one-hot."""

    def __init__(
        self, variables: int, classes: int, depth: int, width: int, levels: Sequence[int] = ()
    ) -> None:
        super().__init__(variables, classes)
        self.depth = depth
        self.width = width
        self.column_levels = tuple(levels)
        for inputs, outputs in pairwise(
            [one_hot_width(variables, self.column_levels), *[width] * depth]
        ):
            self.layers.extend([glorot(nn.Linear(inputs, outputs)), nn.ReLU()])
        self.layers.append(glorot(nn.Linear(width, classes)))

    @classmethod
    def matching(
        cls, variables: int, classes: int, depth: int, parameters: int, levels: Sequence[int] = ()
    ) -> "Mlp":
        """The MLP of this depth whose parameter count is closest to `parameters`."""

        def count(width: int) -> int:
            sizes = [one_hot_width(variables, tuple(levels)), *[width] * depth, classes]
            return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))

        above = bisect_left(range(parameters + 1), parameters, lo=2, key=count)
        width = min(above - 1, above, key=lambda width: abs(count(width) - parameters))
        return cls(variables, classes, depth, width, levels)
