"""What tasks and reports both compute from the rows' adversarial distances."""

import math
from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import NDArray

CLOSER = 1.02  # a row counts if the white-box distance is more than this many times the other
TOLERATED_SHARE = 0.05

Distances = NDArray[np.float64]  # infinite where an attack failed


def mean_of_successes(distances: Distances) -> float:
    successes = distances[np.isfinite(distances)]
    return float(successes.mean()) if len(successes) else math.inf


def on_shared_rows(one: Mapping[str, np.ndarray], other: Mapping[str, np.ndarray]) -> Distances:
    """(2, rows): the distances in two cells' samples, for the test rows that are in both."""
    _, here, there = np.intersect1d(one["indices"], other["indices"], return_indices=True)
    return np.stack([one["distance"][here], other["distance"][there]])


def black_box_warnings(distances: Mapping[str, Distances], black_box: Collection[str]) -> list[str]:
    """`distances` are of the same rows, by attack. `black_box` names those without gradients."""
    white, warnings = [name for name in distances if name not in black_box], []
    for name in black_box if white else ():
        beaten = np.min([distances[own] for own in white], 0) > CLOSER * distances[name]
        if beaten.sum() > TOLERATED_SHARE * len(beaten):
            warnings.append(
                f"The black-box {name} beats {' and '.join(white)} on {beaten.sum()} of "
                f"{len(beaten)} rows, so gradients are a poor guide on this model."
            )
    return warnings
