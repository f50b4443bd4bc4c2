"""Accuracy against the budget, as a record's metrics hold it."""

from collections.abc import Mapping

WITHIN, PROVEN_WITHIN = "distance/accuracy_at_", "certified/accuracy_at_"


def recorded_band(metrics: Mapping[str, float]) -> dict[float, tuple[float, float]]:
    """By rising budget: the accuracy that is proven, and that which the attack left."""
    levels = (key.removeprefix(PROVEN_WITHIN) for key in metrics if key.startswith(PROVEN_WITHIN))
    return {
        float(level): (metrics[PROVEN_WITHIN + level], metrics[WITHIN + level])
        for level in sorted(levels, key=float)
    }
