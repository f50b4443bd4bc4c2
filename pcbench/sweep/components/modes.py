"""The `mode` group."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal, Self, cast

from pydantic import NonNegativeFloat, NonNegativeInt

from pcbench.sweep.components.base import ModelSettings, ModeSettings, Trait

if TYPE_CHECKING:
    from pcbench.circuits.circuit import Circuit
    from pcbench.model import Model
    from pcbench.training.modes import Adversary, Mode, Schedule


class Discriminative(ModeSettings):
    needs: ClassVar = frozenset({Trait.LABELS, Trait.CLASSES})

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.training import modes

        return modes.Discriminative(model, schedule)


class Baseline(Discriminative):
    def subject(self, model: ModelSettings) -> ModelSettings:
        return model.baseline()


class Generative(ModeSettings):
    needs: ClassVar = frozenset({Trait.LIKELIHOOD})
    provides: ClassVar = frozenset({Trait.LIKELIHOOD_LOSS})

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.training import modes

        return modes.Generative(model, schedule)


class Robust(Generative):
    needs: ClassVar = frozenset({Trait.LIKELIHOOD, Trait.BINARY})

    h: NonNegativeInt
    adversary: Literal["greedy", "exact"] | None

    def requirements(self) -> frozenset[Trait]:
        return self.needs | {Trait.EXACT_SEARCH} if self.adversary == "exact" else self.needs

    def resolve(self, model: ModelSettings) -> Self:
        strongest = "exact" if Trait.EXACT_SEARCH in model.provides else "greedy"
        return self.model_copy(update={"adversary": self.adversary or strongest})

    def search(self) -> Adversary:
        from pcbench.attacks.hamming import exact, greedy

        return exact if self.adversary == "exact" else greedy

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.training import modes

        return modes.Robust(cast("Circuit", model), schedule, self.search(), self.h)


class Regularized(Robust):
    lam: NonNegativeFloat

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.training import modes

        return modes.Regularized(cast("Circuit", model), schedule, self.search(), self.h, self.lam)


GENERATIVE = Generative.model_validate({"_target_": f"{__name__}.Generative", "name": "generative"})
