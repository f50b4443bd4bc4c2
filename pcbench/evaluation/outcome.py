"""What an evaluation gives."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

Samples = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Outcome:
    metrics: dict[str, float] = field(default_factory=dict)
    samples: Samples = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def __or__(self, other: Outcome) -> Outcome:
        metrics, samples = self.metrics | other.metrics, self.samples | other.samples
        return Outcome(metrics, samples, self.warnings + other.warnings)
