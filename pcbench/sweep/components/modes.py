"""The `mode` group."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal, Self, cast

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from pcbench.attacks.norms import NORMS, Norm
from pcbench.errors import ConfigError
from pcbench.results.kinds import ModeKind
from pcbench.sweep.components.base import ModelSettings, ModeSettings, Trait

if TYPE_CHECKING:
    from pcbench.data.dataset import Dataset
    from pcbench.models.base import Model
    from pcbench.models.density import Density
    from pcbench.training.modes import Adversary, Mode, Schedule


class Discriminative(ModeSettings):
    mode_kind: ClassVar = ModeKind(rank=1)
    needs: ClassVar = frozenset({Trait.LABELS, Trait.CLASSES})

    label_smoothing: float = Field(ge=0, lt=1)

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.training import modes

        return modes.Discriminative(model, schedule, self.label_smoothing)


class Baseline(Discriminative):
    mode_kind: ClassVar = ModeKind(rank=0, stand_in=True)

    def subject(self, model: ModelSettings) -> ModelSettings:
        return model.baseline()


class Hybrid(Discriminative):
    mode_kind: ClassVar = ModeKind(rank=2)
    needs: ClassVar = Discriminative.needs | {Trait.LIKELIHOOD}

    weight: float = Field(ge=0, le=1)

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.training import modes

        return modes.Hybrid(cast("Density", model), schedule, self.label_smoothing, self.weight)


class Adversarial(Discriminative):
    mode_kind: ClassVar = ModeKind(rank=4)
    needs: ClassVar = Discriminative.needs | {Trait.CONTINUOUS, Trait.GRADIENTS}

    eps: NonNegativeFloat
    norm: Norm
    steps: PositiveInt

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.attacks.projected import ProjectedDescent, lead
        from pcbench.training import modes

        adversary = ProjectedDescent(lead, NORMS[self.norm], self.steps)
        return modes.Adversarial(model, schedule, self.label_smoothing, adversary, self.eps)


class Generative(ModeSettings):
    mode_kind: ClassVar = ModeKind(rank=3)
    needs: ClassVar = frozenset({Trait.LIKELIHOOD})
    provides: ClassVar = frozenset({Trait.LIKELIHOOD_LOSS})

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.training import modes

        return modes.Generative(model, schedule)


class Robust(Generative):
    """The first two settings serve binary data, the others continuous data."""

    mode_kind: ClassVar = ModeKind(rank=6)

    h: NonNegativeInt | None
    adversary: Literal["greedy", "exact"] | None
    eps: NonNegativeFloat | None
    norm: Norm | None
    steps: PositiveInt | None

    def requirements(self) -> frozenset[Trait]:
        exact = {Trait.EXACT_SEARCH, Trait.COMPLETE_FOR_TRAINING}
        descent = {Trait.GRADIENTS} if self.steps else set()  # `adapt` clears them on bits
        return self.needs | (exact if self.adversary == "exact" else descent)

    def adapt(self, data: Dataset) -> Self:
        if None in ((self.h,) if data.binary else (self.eps, self.norm, self.steps)):
            raise ConfigError("mode.h, mode.eps, mode.norm and mode.steps need values.")
        if not data.binary:
            return self.model_copy(update={"h": None, "adversary": None})
        adversary = self.adversary if data.complete_for_training else "greedy"
        return self.model_copy(
            update={"adversary": adversary, "eps": None, "norm": None, "steps": None}
        )

    def resolve(self, model: ModelSettings) -> Self:
        if self.h is None:
            return self
        strongest = "exact" if Trait.EXACT_SEARCH in model.offers() else "greedy"
        return self.model_copy(update={"adversary": self.adversary or strongest})

    def search(self) -> tuple[Adversary, float]:
        """The adversary and its budget."""
        from pcbench.attacks.hamming import greedy
        from pcbench.attacks.projected import ProjectedDescent, likelihood
        from pcbench.proofs.exact import exact

        if self.h is None:
            assert self.eps is not None
            assert self.norm is not None
            assert self.steps is not None
            return ProjectedDescent(likelihood, NORMS[self.norm], self.steps), self.eps
        return exact if self.adversary == "exact" else greedy, self.h

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.training import modes

        return modes.Robust(cast("Density", model), schedule, *self.search())


class Regularized(Robust):
    mode_kind: ClassVar = ModeKind(rank=5)

    lam: NonNegativeFloat

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.training import modes

        return modes.Regularized(cast("Density", model), schedule, *self.search(), self.lam)


GENERATIVE = Generative.model_validate({"_target_": f"{__name__}.Generative", "name": "generative"})
