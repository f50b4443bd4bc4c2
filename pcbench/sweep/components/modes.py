"""The `mode` group."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal, Self, cast

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from pcbench.attacks.norms import NORMS, Norm
from pcbench.errors import ConfigError, InvalidCellError
from pcbench.results.kinds import ModeKind
from pcbench.sweep.components.base import ModelSettings, ModeSettings, Trait

if TYPE_CHECKING:
    from pcbench.attacks.projected import Objective
    from pcbench.attacks.rules import Ruled
    from pcbench.data.dataset import Dataset
    from pcbench.models.base import Model
    from pcbench.models.density import Density
    from pcbench.training.modes import Adversary, Mode, Schedule


class WithAdversary(ModeSettings):
    """`h` serves bits and categories, and the other settings numbers."""

    under_threat: ClassVar = True

    h: NonNegativeInt | None
    eps: NonNegativeFloat | None
    norm: Norm | None
    steps: PositiveInt | None

    def requirements(self) -> frozenset[Trait]:
        return self.needs | {Trait.GRADIENTS} if self.steps else self.needs

    def adapt(self, data: Dataset) -> Self:
        changes, moves = data.exposed(discrete=True), data.exposed(discrete=False)
        used = {"h": changes, "eps": moves, "norm": moves, "steps": moves}
        if not (changes or moves):
            raise InvalidCellError(f"threat.fixed leaves mode={self.name} nothing to change.")
        if any(getattr(self, key) is None for key in used if used[key]):
            raise ConfigError("mode.h, mode.eps, mode.norm and mode.steps need values.")
        return self.model_copy(update={key: None for key in used if not used[key]})

    def adversary_and_budget(self, change: Ruled, objective: Objective) -> tuple[Adversary, float]:
        from pcbench.attacks.adversaries import ChangeAndMove
        from pcbench.attacks.projected import ProjectedDescent

        if self.eps is None or self.norm is None or self.steps is None:
            return change, self.h or 0
        move = ProjectedDescent(objective, NORMS[self.norm], self.steps)
        return ChangeAndMove(change, self.h, move) if self.h else move, self.eps


class Discriminative(ModeSettings):
    under_threat: ClassVar = False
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


class Adversarial(WithAdversary, Discriminative):
    mode_kind: ClassVar = ModeKind(rank=4)

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.attacks.adversaries import Misleading
        from pcbench.attacks.projected import lead
        from pcbench.training import modes

        adversary = self.adversary_and_budget(Misleading(), lead)
        return modes.Adversarial(model, schedule, self.label_smoothing, *adversary)


class Generative(ModeSettings):
    under_threat: ClassVar = False
    mode_kind: ClassVar = ModeKind(rank=3)
    needs: ClassVar = frozenset({Trait.LIKELIHOOD})
    provides: ClassVar = frozenset({Trait.LIKELIHOOD_LOSS})

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.training import modes

        return modes.Generative(model, schedule)


class Robust(WithAdversary, Generative):
    mode_kind: ClassVar = ModeKind(rank=6)

    adversary: Literal["greedy", "exact"] | None

    def requirements(self) -> frozenset[Trait]:
        exact = {Trait.EXACT_SEARCH, Trait.COMPLETE_FOR_TRAINING}
        return self.needs | exact if self.adversary == "exact" else super().requirements()

    def adapt(self, data: Dataset) -> Self:
        adapted = super().adapt(data)
        if data.mixed and self.adversary == "exact":
            raise InvalidCellError("mode.adversary=exact needs bits alone. Set it to greedy.")
        adversary = self.adversary if data.binary and data.complete_for_training else "greedy"
        return adapted.model_copy(update={"adversary": None if adapted.h is None else adversary})

    def resolve(self, model: ModelSettings) -> Self:
        if self.h is None:
            return self
        strongest = "exact" if Trait.EXACT_SEARCH in model.offers() else "greedy"
        return self.model_copy(update={"adversary": self.adversary or strongest})

    def search(self) -> tuple[Adversary, float]:
        from pcbench.attacks.adversaries import Unlikely
        from pcbench.attacks.hamming import greedy
        from pcbench.attacks.projected import likelihood
        from pcbench.proofs.exact import exact

        change = Unlikely(exact if self.adversary == "exact" else greedy)
        return self.adversary_and_budget(change, likelihood)

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.training import modes

        return modes.Robust(cast("Density", model), schedule, *self.search())


class Regularized(Robust):
    mode_kind: ClassVar = ModeKind(rank=5)

    lam: NonNegativeFloat

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.training import modes

        return modes.Regularized(cast("Density", model), schedule, *self.search(), self.lam)


class Wasserstein(WithAdversary, Generative):
    mode_kind: ClassVar = ModeKind(rank=8)

    reach: PositiveInt

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.attacks.adversaries import sharing
        from pcbench.training import modes

        norm = NORMS[self.norm] if self.norm else None
        adversary = sharing(self.h or 0, norm, self.steps or 1, self.reach)
        return modes.Robust(cast("Density", model), schedule, adversary, self.eps or 0)


class Given(ModeSettings):
    under_threat: ClassVar = False
    trains: ClassVar = False
    mode_kind: ClassVar = ModeKind(rank=-1)
    needs: ClassVar = frozenset({Trait.WEIGHTS})
    provides: ClassVar = frozenset({Trait.LIKELIHOOD_LOSS})  # no optimiser is at odds with it

    def build(self, model: Model, schedule: Schedule) -> Mode:
        raise TypeError("mode=given has no loss.")


GENERATIVE = Generative.model_validate({"_target_": f"{__name__}.Generative", "name": "generative"})
