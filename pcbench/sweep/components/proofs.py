"""The `attack` and `mode` groups: proofs, and training on them."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Literal, Self, cast

from pydantic import Field, NonNegativeFloat, PositiveFloat

from pcbench.attacks.norms import NORMS, Norm
from pcbench.errors import InvalidCellError
from pcbench.results.kinds import AttackKind, ModeKind
from pcbench.sweep.components.attacks import DeclaredAttack, MinNorm
from pcbench.sweep.components.base import IfUsed, ModelSettings, Trait
from pcbench.sweep.components.modes import WithAdversary

if TYPE_CHECKING:
    from pcbench.circuits.circuit import Circuit
    from pcbench.data.dataset import Dataset
    from pcbench.evaluation.bench import Bench
    from pcbench.evaluation.pipeline import Protocol
    from pcbench.models.base import Model
    from pcbench.training.modes import Mode, Schedule


class Certify(MinNorm):
    needs: ClassVar = frozenset({Trait.LABELS, Trait.CLASSES, Trait.PROOF})
    attack_kind: ClassVar = AttackKind("class", minimises=True, gradients=True, proves=True)

    eps: IfUsed[NonNegativeFloat]
    norm: IfUsed[Norm]  # type: ignore[assignment]
    passes: int = Field(ge=1, le=10_000)
    limit: int = Field(ge=1, le=10_000_000)

    def check(self, model: ModelSettings, data: Dataset) -> None:
        moves, changes = data.exposed(discrete=False), data.exposed(discrete=True)
        if not (moves or changes):
            raise InvalidCellError("threat.fixed leaves attack=certify nothing to change.")
        if (moves and None in (self.eps, self.norm)) or (changes and self.h is None):
            raise InvalidCellError("attack.h, attack.eps and attack.norm need values.")

    def resolve(self, data: Dataset) -> Self:
        if data.exposed(discrete=False):
            return super().resolve(data)
        return self.model_copy(update={"eps": None, "norm": None})

    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Protocol:
        from pcbench.evaluation.brackets import Brackets

        threat = NORMS[self.norm or "l2"], self.h or 0, self.eps
        searches = self.searches(data)
        return Brackets(
            model, data, bench, self.samples, searches, *threat, self.passes, self.limit
        )


class Credal(DeclaredAttack):
    under_threat: ClassVar = False
    needs: ClassVar = Certify.needs

    def check(self, model: ModelSettings, data: Dataset) -> None:
        if Trait.LATENT not in model.offers() - model.lacking(data) and not data.complete:
            raise InvalidCellError(f"attack=credal needs complete rows for model={model.name}.")

    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Protocol:
        from pcbench.evaluation.credal import Contaminations

        return Contaminations(model, data, bench, self.samples)


class Certified(WithAdversary):
    mode_kind: ClassVar = ModeKind(rank=7)
    needs: ClassVar = frozenset({Trait.PROOF, Trait.LATENT})

    bound: Literal["margin", "likelihood"] | None
    clean: NonNegativeFloat | None
    stretch: PositiveFloat | None

    def offers(self) -> frozenset[Trait]:
        return frozenset() if self.bound == "margin" else frozenset({Trait.LIKELIHOOD_LOSS})

    def requirements(self) -> frozenset[Trait]:
        more = {"margin": {Trait.LABELS, Trait.CLASSES}, "likelihood": {Trait.TANGENTS}}
        return self.needs | more.get(self.bound or "", set())

    def adapt(self, data: Dataset) -> Self:
        bound = self.bound or ("likelihood" if data.train.y is None else "margin")
        margin = {"clean": self.clean or 0.0, "stretch": self.stretch or 1.0}
        adapted = super().adapt(data)
        if bound == "margin":
            return adapted.model_copy(update={"bound": bound, "steps": None, **margin})
        return adapted.model_copy(
            update={"bound": bound, "steps": self.steps, **dict.fromkeys(margin)}
        )

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.training.certified import Budget, CertifiedLikelihood, CertifiedMargin

        circuit = cast("Circuit", model)
        budget = Budget(
            self.h or 0, (self.eps or 0) * (self.stretch or 1), NORMS[self.norm or "linf"]
        )
        if self.bound == "likelihood":
            return CertifiedLikelihood(circuit, schedule, budget, self.steps or 1)
        return CertifiedMargin(circuit, schedule, budget, self.clean or 0)
