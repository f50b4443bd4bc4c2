"""The `mode` group."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, cast

from pydantic import NonNegativeFloat, NonNegativeInt

from pcbench.sweep.components.base import ModelSettings, ModeSettings, Trait

if TYPE_CHECKING:
    from pcbench.circuits.circuit import Circuit
    from pcbench.model import Model
    from pcbench.training.modes import Mode, Schedule


class Discriminative(ModeSettings):
    needs: ClassVar = frozenset({Trait.LABELS})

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

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.attacks.hamming import greedy
        from pcbench.training import modes

        return modes.Robust(cast("Circuit", model), schedule, greedy, self.h)


class Regularized(Robust):
    lam: NonNegativeFloat

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.attacks.hamming import greedy
        from pcbench.training import modes

        return modes.Regularized(cast("Circuit", model), schedule, greedy, self.h, self.lam)


GENERATIVE = Generative.model_validate({"_target_": f"{__name__}.Generative", "name": "generative"})
