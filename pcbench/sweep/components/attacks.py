"""The `attack` group: no attack, and attacks on classifiers."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from pcbench.attacks.norms import NORMS, Norm
from pcbench.errors import InvalidCellError
from pcbench.results.kinds import AttackKind
from pcbench.sweep.components.base import AttackSettings, IfUsed, ModelSettings, Outcome, Trait

if TYPE_CHECKING:
    from collections.abc import Callable

    from torch import Tensor

    from pcbench.attacks.norm_bounded import Attack
    from pcbench.attacks.threat import Search
    from pcbench.data.dataset import Dataset
    from pcbench.evaluation.bench import Bench
    from pcbench.evaluation.pipeline import Protocol
    from pcbench.models.base import Model

Queries = Annotated[int, Field(ge=20)]  # the closing binary search always needs 12


class NoAttack(AttackSettings):
    under_threat: ClassVar = False

    def run(self, model: Model, data: Dataset, bench: Bench) -> Outcome:
        return Outcome()


class DeclaredAttack(AttackSettings):
    """It only says which search runs under which protocol. `evaluation/` does the rest."""

    under_threat: ClassVar[bool | None] = True

    samples: PositiveInt | None

    @abstractmethod
    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Protocol: ...

    def run(self, model: Model, data: Dataset, bench: Bench) -> Outcome:
        return self.protocol(model, data, bench).run()


class ClassifierAttack(DeclaredAttack):
    needs: ClassVar = frozenset({Trait.LABELS, Trait.CLASSES, Trait.NUMBERS})
    attack_kind: ClassVar = AttackKind("class", minimises=True, gradients=True)
    sees_only_classes: ClassVar = False

    norm: Norm
    h: IfUsed[NonNegativeInt]

    def resolve(self, data: Dataset) -> Self:
        return self if data.exposed(discrete=True) else self.model_copy(update={"h": None})

    def check(self, model: ModelSettings, data: Dataset) -> None:
        if self.sees_only_classes and self.h and data.exposed(discrete=True):
            raise InvalidCellError(
                f"attack={self.name} cannot choose changes of bits or categories from predicted "
                "classes alone. Set attack.h=0, or choose attack=min_norm."
            )

    def requirements(self) -> frozenset[Trait]:
        return self.needs | {Trait.GRADIENTS} if self.attack_kind.gradients else self.needs

    @abstractmethod
    def searches(self, data: Dataset) -> dict[str, Attack]:
        """By name. Each row keeps the closest result of all."""

    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Protocol:
        from pcbench.evaluation.distances import Distances

        return Distances(
            model, data, bench, self.samples, self.searches(data), NORMS[self.norm], self.h or 0
        )

    def alone(self, search: Search, batch_size: int, masks: bool = False) -> dict[str, Attack]:
        from pcbench.attacks.norm_bounded import Attack

        kind = self.attack_kind
        eps, blind = None if kind.minimises else getattr(self, "eps", None), kind.gradients is False
        return {self.name: Attack(search, batch_size, kind.minimises, blind, eps, masks)}


class Fgm(ClassifierAttack):
    attack_kind: ClassVar = AttackKind(
        "class",
        gradients=True,
        caveat="fgm is a single gradient step, as in the thesis. It overstates robustness, and "
        "more so for some modes than for others: rank them by pgd or min_norm.",
    )

    eps: NonNegativeFloat

    def searches(self, data: Dataset) -> dict[str, Attack]:
        from pcbench.attacks.art import fgm

        return self.alone(partial(fgm, eps=self.eps), batch_size=128)


class Pgd(ClassifierAttack):
    attack_kind: ClassVar = AttackKind("class", gradients=True)

    eps: NonNegativeFloat
    steps: PositiveInt
    rivals: PositiveInt
    from_boundary: bool

    def searches(self, data: Dataset) -> dict[str, Attack]:
        from pcbench.attacks.min_norm import min_norm
        from pcbench.attacks.pgd import pgd

        # With changes or whole numbers, min_norm needs turns of its own to be at its best.
        apart = self.from_boundary and (bool(self.h) or "whole" in data.kinds)
        runs = partial(pgd, eps=self.eps, steps=self.steps, rivals=self.rivals)
        (attack,) = self.alone(
            partial(runs, from_boundary=self.from_boundary and not apart), 32, masks=True
        ).values()
        closest = replace(attack, search=min_norm, minimises=True)
        return {self.name: replace(attack, then=closest) if apart else attack}


class CarliniWagner(ClassifierAttack):
    steps: PositiveInt | None

    def searches(self, data: Dataset) -> dict[str, Attack]:
        from pcbench.attacks.art import carlini_wagner

        steps, batch_size = {"l2": (10, 32), "linf": (300, 1)}[self.norm]
        return self.alone(partial(carlini_wagner, steps=self.steps or steps), batch_size)


class LabelOnlyAttack(ClassifierAttack):
    attack_kind: ClassVar = AttackKind("class", minimises=True, gradients=False)
    sees_only_classes: ClassVar = True
    only_l2: ClassVar = False

    steps: PositiveInt
    max_queries: Queries

    def check(self, model: ModelSettings, data: Dataset) -> None:
        super().check(model, data)
        if self.only_l2 and self.norm != "l2":
            raise InvalidCellError(
                f"attack={self.name} searches in l2 alone. Set norm=l2, or choose attack=hsj."
            )

    def capped(self, search: Callable[..., Tensor], batch_size: int) -> dict[str, Attack]:
        bound = partial(search, steps=self.steps, max_queries=self.max_queries)
        (attack,) = self.alone(bound, batch_size).values()
        return {self.name: replace(attack, max_queries=self.max_queries)}


class HopSkipJump(LabelOnlyAttack):
    def searches(self, data: Dataset) -> dict[str, Attack]:
        from pcbench.attacks.art import hop_skip_jump

        return self.capped(hop_skip_jump, batch_size=1)


class Boundary(LabelOnlyAttack):
    only_l2: ClassVar = True

    def searches(self, data: Dataset) -> dict[str, Attack]:
        from pcbench.attacks.art import boundary

        return self.capped(boundary, batch_size=1)


class Opt(LabelOnlyAttack):
    only_l2: ClassVar = True

    def searches(self, data: Dataset) -> dict[str, Attack]:
        from pcbench.attacks.opt import opt

        return self.capped(opt, batch_size=32)


class MinNorm(ClassifierAttack):
    steps: int = Field(ge=3)

    def searches(self, data: Dataset) -> dict[str, Attack]:
        from pcbench.attacks.min_norm import min_norm

        return self.alone(partial(min_norm, steps=self.steps), batch_size=32, masks=True)


class Ensemble(ClassifierAttack):
    needs: ClassVar = ClassifierAttack.needs | {Trait.GRADIENTS}
    attack_kind: ClassVar = AttackKind("class", minimises=True)
    sees_only_classes: ClassVar = True

    min_norm_steps: int = Field(ge=3)
    cw_steps: PositiveInt | None
    hsj_steps: PositiveInt
    hsj_max_queries: Queries

    def searches(self, data: Dataset) -> dict[str, Attack]:
        shared: dict[str, object] = {
            "_target_": self.target,
            "norm": self.norm,
            "samples": None,
            "h": None,
        }
        hsj = {"name": "hsj", "steps": self.hsj_steps, "max_queries": self.hsj_max_queries}
        members = (
            MinNorm.model_validate(shared | {"name": "min_norm", "steps": self.min_norm_steps}),
            CarliniWagner.model_validate(shared | {"name": "cw", "steps": self.cw_steps}),
            HopSkipJump.model_validate(shared | hsj),
        )
        return {name: own for member in members for name, own in member.searches(data).items()}
