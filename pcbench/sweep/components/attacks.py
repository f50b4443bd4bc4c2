"""The `attack` group: no attack, and attacks on classifiers."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Literal

from pydantic import NonNegativeFloat, PositiveInt

from pcbench.sweep.components.base import AttackSettings, Outcome, Trait

if TYPE_CHECKING:
    from pcbench.data.dataset import Dataset
    from pcbench.model import Model

NORMS = {"l2": 2, "linf": math.inf}
CLASSIFIER_SAMPLES = 1000


class NoAttack(AttackSettings):
    def run(self, model: Model, data: Dataset, seed: int) -> Outcome:
        return Outcome()


class Fgm(AttackSettings):
    needs: ClassVar = frozenset({Trait.LABELS, Trait.CLASSES, Trait.CONTINUOUS})

    eps: NonNegativeFloat
    norm: Literal["l2", "linf"]
    samples: PositiveInt | None

    def run(self, model: Model, data: Dataset, seed: int) -> Outcome:
        from pcbench.attacks.art import fgm
        from pcbench.sweep.measure import accuracy_under_attack

        norm = NORMS[self.norm]
        search = partial(fgm, eps=self.eps, norm=norm)
        samples = self.samples or CLASSIFIER_SAMPLES
        return accuracy_under_attack(model, data, search, norm, samples, seed)
