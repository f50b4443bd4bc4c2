"""The `attack` group: no attack, and attacks on classifiers."""

from __future__ import annotations

from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveInt

from pcbench.attacks.norms import NORMS, Norm
from pcbench.results.kinds import AttackKind
from pcbench.sweep.components.base import AttackSettings, Outcome, Trait

if TYPE_CHECKING:
    from pcbench.attacks.norm_bounded import Attack
    from pcbench.attacks.threat import Search
    from pcbench.data.dataset import Dataset
    from pcbench.evaluation.bench import Bench
    from pcbench.evaluation.pipeline import Protocol
    from pcbench.models.base import Model

Queries = Annotated[int, Field(ge=20)]  # hsj ends on a binary search, which always needs 12


class NoAttack(AttackSettings):
    def run(self, model: Model, data: Dataset, bench: Bench) -> Outcome:
        return Outcome()


class DeclaredAttack(AttackSettings):
    """It only says which search runs under which protocol. `evaluation/` does the rest."""

    samples: PositiveInt | None

    @abstractmethod
    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Protocol: ...

    def run(self, model: Model, data: Dataset, bench: Bench) -> Outcome:
        return self.protocol(model, data, bench).run()


class ClassifierAttack(DeclaredAttack):
    needs: ClassVar = frozenset({Trait.LABELS, Trait.CLASSES, Trait.CONTINUOUS})
    attack_kind: ClassVar = AttackKind("class", minimises=True, gradients=True)

    norm: Norm

    def requirements(self) -> frozenset[Trait]:
        return self.needs | {Trait.GRADIENTS} if self.attack_kind.gradients else self.needs

    @abstractmethod
    def searches(self) -> dict[str, Attack]:
        """By name. Each row keeps the closest result of all."""

    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Protocol:
        from pcbench.evaluation.distances import Distances

        return Distances(model, data, bench, self.samples, self.searches(), NORMS[self.norm])

    def alone(self, search: Search, batch_size: int) -> dict[str, Attack]:
        from pcbench.attacks.norm_bounded import Attack

        kind = self.attack_kind
        return {self.name: Attack(search, batch_size, kind.minimises, kind.gradients is False)}


class Fgm(ClassifierAttack):
    attack_kind: ClassVar = AttackKind(
        "class",
        gradients=True,
        caveat="fgm is a single gradient step, as in the thesis. It overstates robustness, and "
        "more so for some modes than for others: rank them by pgd or min_norm.",
    )

    eps: NonNegativeFloat

    def searches(self) -> dict[str, Attack]:
        from pcbench.attacks.art import fgm

        return self.alone(partial(fgm, eps=self.eps), batch_size=128)


class Pgd(ClassifierAttack):
    attack_kind: ClassVar = AttackKind("class", gradients=True)

    eps: NonNegativeFloat
    steps: PositiveInt
    rivals: PositiveInt
    from_boundary: bool

    def searches(self) -> dict[str, Attack]:
        from pcbench.attacks.pgd import pgd

        settings = self.model_dump(include={"eps", "steps", "rivals", "from_boundary"})
        return self.alone(partial(pgd, **settings), batch_size=32)


class CarliniWagner(ClassifierAttack):
    steps: PositiveInt | None

    def searches(self) -> dict[str, Attack]:
        from pcbench.attacks.art import carlini_wagner

        steps, batch_size = {"l2": (10, 32), "linf": (300, 1)}[self.norm]
        return self.alone(partial(carlini_wagner, steps=self.steps or steps), batch_size)


class HopSkipJump(ClassifierAttack):
    attack_kind: ClassVar = AttackKind("class", minimises=True, gradients=False)

    steps: PositiveInt
    max_queries: Queries

    def searches(self) -> dict[str, Attack]:
        from pcbench.attacks.art import hop_skip_jump

        search = partial(hop_skip_jump, steps=self.steps, max_queries=self.max_queries)
        return self.alone(search, batch_size=1)


class MinNorm(ClassifierAttack):
    steps: int = Field(ge=3)

    def searches(self) -> dict[str, Attack]:
        from pcbench.attacks.min_norm import min_norm

        return self.alone(partial(min_norm, steps=self.steps), batch_size=32)


class Ensemble(ClassifierAttack):
    needs: ClassVar = ClassifierAttack.needs | {Trait.GRADIENTS}
    attack_kind: ClassVar = AttackKind("class", minimises=True)

    min_norm_steps: int = Field(ge=3)
    cw_steps: PositiveInt | None
    hsj_steps: PositiveInt
    hsj_max_queries: Queries

    def searches(self) -> dict[str, Attack]:
        shared: dict[str, object] = {"_target_": self.target, "norm": self.norm, "samples": None}
        hsj = {"name": "hsj", "steps": self.hsj_steps, "max_queries": self.hsj_max_queries}
        members = (
            MinNorm.model_validate(shared | {"name": "min_norm", "steps": self.min_norm_steps}),
            CarliniWagner.model_validate(shared | {"name": "cw", "steps": self.cw_steps}),
            HopSkipJump.model_validate(shared | hsj),
        )
        return {name: own for member in members for name, own in member.searches().items()}
