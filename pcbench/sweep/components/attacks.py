"""The `attack` group."""

from __future__ import annotations

import math
from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Literal, cast

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt

from pcbench.sweep.components.base import AttackSettings, Outcome, Trait

if TYPE_CHECKING:
    from torch import Tensor

    from pcbench.circuits.circuit import Circuit
    from pcbench.data.dataset import Dataset
    from pcbench.model import Model

NORMS = {"l2": 2, "linf": math.inf}
CLASSIFIER_SAMPLES = 1000


class NoAttack(AttackSettings):
    def run(self, model: Model, data: Dataset, seed: int) -> Outcome:
        return Outcome()


class HammingAttack(AttackSettings):
    needs: ClassVar = frozenset({Trait.BINARY, Trait.LIKELIHOOD})
    transfers: ClassVar = True

    h: NonNegativeInt
    samples: PositiveInt | None

    @abstractmethod
    def search(self, model: Circuit, x: Tensor, seed: int) -> Tensor: ...

    def run(self, model: Model, data: Dataset, seed: int) -> Outcome:
        from pcbench.sweep.measure import likelihood_under_attack

        circuit = cast("Circuit", model)
        search = partial(self.search, circuit, seed=seed)
        return likelihood_under_attack(circuit, data.test, search, self.samples, seed)


class Greedy(HammingAttack):
    def search(self, model: Circuit, x: Tensor, seed: int) -> Tensor:
        from pcbench.attacks.hamming import greedy

        return greedy(model, x, self.h)


class Random(HammingAttack):
    neighbours: PositiveInt

    def search(self, model: Circuit, x: Tensor, seed: int) -> Tensor:
        import torch

        from pcbench.attacks.hamming import worst_random_neighbour

        generator = torch.Generator().manual_seed(seed)
        return worst_random_neighbour(model, x, self.h, self.neighbours, generator)


class Fgm(AttackSettings):
    needs: ClassVar = frozenset({Trait.LABELS, Trait.CONTINUOUS})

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
