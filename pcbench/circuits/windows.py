"""The 2×2 windows of convolutional circuits, which their matched CNNs share."""

from typing import NamedTuple

Shape = tuple[int, int]


class Window(NamedTuple):
    stride: int
    dilation: int
    before: int  # padding, on each axis
    after: int

    def taps(self, side: int) -> list[list[int]]:
        """Along one axis, the unpadded positions that each output reads."""
        starts = range(-self.before, side + self.after - self.dilation, self.stride)
        return [[p for p in (start, start + self.dilation) if 0 <= p < side] for start in starts]

    def output(self, shape: Shape) -> Shape:
        return len(self.taps(shape[0])), len(self.taps(shape[1]))


# The padding is read only on an odd side, whose last pixels would be dropped without it.
HALVING = Window(stride=2, dilation=1, before=0, after=1)


def halving_windows(shape: Shape) -> list[Window]:
    """Down to one cell."""
    return [HALVING] * max(2, (max(shape) - 1).bit_length())


def overlapping_windows(shape: Shape) -> list[Window]:
    """A DGC-SPN's: two halvings, then fully padded windows of doubling dilation, and a last one
    whose every cell covers each pixel once."""
    side = max(HALVING.output(HALVING.output(shape)))
    *dilations, last = (2**power for power in range((side - 1).bit_length() + 1))
    return [HALVING, HALVING, *(Window(1, d, d, d) for d in dilations), Window(1, last, 1, 1)]
