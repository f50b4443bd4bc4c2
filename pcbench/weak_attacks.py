"""What jobs and reports say of attacks that may overstate a model's robustness."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

BLACK_BOX = "hsj"
WHITE_BOX = ("min_norm", "cw")
CLOSER = 1.02  # a row counts if the white-box distance is more than this many times the other
TOLERATED_SHARE = 0.05
CAVEATS = {
    "fgm": "fgm is a single gradient step, as in the thesis. It overstates robustness, and more so "
    "for some modes than for others: rank them by pgd or min_norm."
}


def black_box_warning(distances: Mapping[str, NDArray[np.float64]]) -> str | None:
    """`distances` are of the same rows, by attack."""
    white = [name for name in WHITE_BOX if name in distances]
    if BLACK_BOX not in distances or not white:
        return None
    beaten = np.min([distances[name] for name in white], 0) > CLOSER * distances[BLACK_BOX]
    if beaten.sum() <= TOLERATED_SHARE * len(beaten):
        return None
    return (
        f"The black-box {BLACK_BOX} beats {' and '.join(white)} on {beaten.sum()} of "
        f"{len(beaten)} rows, so gradients are a poor guide on this model."
    )
