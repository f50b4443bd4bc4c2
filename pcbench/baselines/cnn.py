"""Convolutional networks: the thesis's reference, and those matched to its circuits."""

from collections.abc import Sequence

import torch
from torch import nn

from pcbench.baselines.network import Network, glorot
from pcbench.circuits.windows import Shape, Window


class ReferenceCnn(Network):
    """Two 3×3 convolutions, each followed by max pooling; then dropout and a dense layer."""

    def __init__(self, shape: Shape, classes: int, dropout: float) -> None:
        super().__init__(shape[0] * shape[1], classes)
        padding = int(min(shape) < 10)  # or nothing would be left of a small image
        self.layers.append(nn.Unflatten(1, (1, *shape)))
        height, width = shape
        for inputs, outputs in ((1, 32), (32, 64)):
            convolution = glorot(nn.Conv2d(inputs, outputs, 3, padding=padding))
            self.layers.extend([convolution, nn.MaxPool2d(2), nn.ReLU()])
            height, width = ((side + 2 * padding - 2) // 2 for side in (height, width))
        dense = glorot(nn.Linear(64 * height * width, classes))
        self.layers.extend([nn.Flatten(), nn.Dropout(dropout), dense])
        _channels_last(self)


class MatchedCnn(Network):
    """A convolutional circuit, translated layer by layer as in the thesis's Appendix A.

    A product becomes a depthwise convolution, or a full one if it is dense. A layer of sums
    becomes a 1×1 convolution and a ReLU; with shared sums the pair is a separable convolution.
    """

    def __init__(
        self,
        shape: Shape,
        classes: int,
        windows: Sequence[Sequence[int]],
        leaves: int,
        sums: Sequence[int],
        local: int,
        dense_first: bool,
        dropout: float,
    ) -> None:
        super().__init__(shape[0] * shape[1], classes)
        self.layers.append(nn.Unflatten(1, (1, *shape)))
        inputs, channels = 1, leaves**4 if dense_first else leaves
        for depth, window in enumerate(Window(*values) for values in windows):
            separable = local <= depth < len(sums)
            product = nn.Conv2d(
                inputs,
                channels,
                2,
                window.stride,
                dilation=window.dilation,
                groups=inputs,
                bias=not separable,
            )
            self.layers.extend([nn.ZeroPad2d((window.before, window.after) * 2), _steady(product)])
            shape = window.output(shape)
            if depth < len(sums):
                self.layers.extend([glorot(nn.Conv2d(channels, sums[depth], 1)), nn.ReLU()])
                inputs = channels = sums[depth]
        dense = glorot(nn.Linear(channels * shape[0] * shape[1], classes))
        self.layers.extend([nn.Flatten(), nn.Dropout(dropout), dense])
        _channels_last(self)


def _steady(convolution: nn.Conv2d) -> nn.Conv2d:
    """Glorot's rule counts all channels as a depthwise filter's outputs, so the signal would fade
    by a factor of ten in each layer."""
    nn.init.kaiming_uniform_(glorot(convolution).weight)
    return convolution


def _channels_last(network: Network) -> None:
    """A third faster on the CPU."""
    network.to(memory_format=torch.channels_last)
