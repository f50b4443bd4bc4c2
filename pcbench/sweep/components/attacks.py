"""The `attack` group: no attack, and attacks on classifiers."""

from __future__ import annotations

from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING, Annotated, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveInt

from pcbench.norms import NORMS, Norm
from pcbench.sweep.components.base import AttackSettings, Outcome, Trait
from pcbench.weak_attacks import BLACK_BOX

if TYPE_CHECKING:
    from pcbench.attacks.norm_bounded import Attack
    from pcbench.data.dataset import Dataset
    from pcbench.model import Model
    from pcbench.sweep.bench import Bench

CLASSIFIER_SAMPLES = 1000

Queries = Annotated[int, Field(ge=20)]  # hsj ends on a binary search, which always needs 12


class NoAttack(AttackSettings):
    def run(self, model: Model, data: Dataset, bench: Bench) -> Outcome:
        return Outcome()


class ClassifierAttack(AttackSettings):
    needs: ClassVar = frozenset({Trait.LABELS, Trait.CLASSES, Trait.CONTINUOUS})

    norm: Norm
    samples: PositiveInt | None

    @abstractmethod
    def searches(self) -> dict[str, Attack]:
        """By name. Each row keeps the closest result of all."""

    def run(self, model: Model, data: Dataset, bench: Bench) -> Outcome:
        from pcbench.sweep.distances import attack_classifier

        samples = self.samples or CLASSIFIER_SAMPLES
        return attack_classifier(model, data, bench, self.searches(), NORMS[self.norm], samples)


class WhiteBoxAttack(ClassifierAttack):
    needs: ClassVar = ClassifierAttack.needs | {Trait.GRADIENTS}


class Fgm(WhiteBoxAttack):
    eps: NonNegativeFloat

    def searches(self) -> dict[str, Attack]:
        from pcbench.attacks.art import fgm
        from pcbench.attacks.norm_bounded import Attack

        return {"fgm": Attack(partial(fgm, eps=self.eps), batch_size=128, minimises=False)}


class Pgd(Fgm):
    steps: PositiveInt
    rivals: PositiveInt
    from_boundary: bool

    def searches(self) -> dict[str, Attack]:
        from pcbench.attacks.norm_bounded import Attack
        from pcbench.attacks.pgd import pgd

        search = partial(
            pgd, **self.model_dump(include={"eps", "steps", "rivals", "from_boundary"})
        )
        return {"pgd": Attack(search, batch_size=32, minimises=False)}


class CarliniWagner(WhiteBoxAttack):
    steps: PositiveInt | None

    def searches(self) -> dict[str, Attack]:
        return {"cw": _carlini_wagner(self.norm, self.steps)}


class HopSkipJump(ClassifierAttack):
    steps: PositiveInt
    max_queries: Queries

    def searches(self) -> dict[str, Attack]:
        return {BLACK_BOX: _hop_skip_jump(self.steps, self.max_queries)}


class MinNorm(WhiteBoxAttack):
    steps: int = Field(ge=3)

    def searches(self) -> dict[str, Attack]:
        return {"min_norm": _min_norm(self.steps)}


class Ensemble(WhiteBoxAttack):
    min_norm_steps: int = Field(ge=3)
    cw_steps: PositiveInt | None
    hsj_steps: PositiveInt
    hsj_max_queries: Queries

    def searches(self) -> dict[str, Attack]:
        return {
            "min_norm": _min_norm(self.min_norm_steps),
            "cw": _carlini_wagner(self.norm, self.cw_steps),
            BLACK_BOX: _hop_skip_jump(self.hsj_steps, self.hsj_max_queries),
        }


def _carlini_wagner(norm: str, steps: int | None) -> Attack:
    from pcbench.attacks.art import carlini_wagner
    from pcbench.attacks.norm_bounded import Attack

    default_steps, batch_size = {"l2": (10, 32), "linf": (300, 1)}[norm]
    return Attack(partial(carlini_wagner, steps=steps or default_steps), batch_size, minimises=True)


def _hop_skip_jump(steps: int, max_queries: int) -> Attack:
    from pcbench.attacks.art import hop_skip_jump
    from pcbench.attacks.norm_bounded import Attack

    search = partial(hop_skip_jump, steps=steps, max_queries=max_queries)
    return Attack(search, batch_size=1, minimises=True)


def _min_norm(steps: int) -> Attack:
    from pcbench.attacks.min_norm import min_norm
    from pcbench.attacks.norm_bounded import Attack

    return Attack(partial(min_norm, steps=steps), batch_size=32, minimises=True)
