"""The `attack` group: no attack, and attacks on classifiers."""

from __future__ import annotations

from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING, ClassVar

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


class Fgm(ClassifierAttack):
    eps: NonNegativeFloat

    def searches(self) -> dict[str, Attack]:
        from pcbench.attacks.art import fgm
        from pcbench.attacks.norm_bounded import Attack

        return {"fgm": Attack(partial(fgm, eps=self.eps), batch_size=128, minimises=False)}


class Pgd(Fgm):
    steps: PositiveInt

    def searches(self) -> dict[str, Attack]:
        from pcbench.attacks.art import pgd
        from pcbench.attacks.norm_bounded import Attack

        search = partial(pgd, eps=self.eps, steps=self.steps)
        return {"pgd": Attack(search, batch_size=128, minimises=False)}


class CarliniWagner(ClassifierAttack):
    steps: PositiveInt | None

    def searches(self) -> dict[str, Attack]:
        return {"cw": _carlini_wagner(self.norm, self.steps)}


class HopSkipJump(ClassifierAttack):
    steps: PositiveInt

    def searches(self) -> dict[str, Attack]:
        return {BLACK_BOX: _hop_skip_jump(self.steps)}


class MinNorm(ClassifierAttack):
    steps: int = Field(ge=3)

    def searches(self) -> dict[str, Attack]:
        return {"min_norm": _min_norm(self.steps)}


class Ensemble(ClassifierAttack):
    min_norm_steps: int = Field(ge=3)
    cw_steps: PositiveInt | None
    hsj_steps: PositiveInt

    def searches(self) -> dict[str, Attack]:
        return {
            "min_norm": _min_norm(self.min_norm_steps),
            "cw": _carlini_wagner(self.norm, self.cw_steps),
            BLACK_BOX: _hop_skip_jump(self.hsj_steps),
        }


def _carlini_wagner(norm: str, steps: int | None) -> Attack:
    from pcbench.attacks.art import carlini_wagner
    from pcbench.attacks.norm_bounded import Attack

    default_steps, batch_size = {"l2": (10, 32), "linf": (300, 1)}[norm]
    return Attack(partial(carlini_wagner, steps=steps or default_steps), batch_size, minimises=True)


def _hop_skip_jump(steps: int) -> Attack:
    from pcbench.attacks.art import hop_skip_jump
    from pcbench.attacks.norm_bounded import Attack

    return Attack(partial(hop_skip_jump, steps=steps), batch_size=1, minimises=True)


def _min_norm(steps: int) -> Attack:
    from pcbench.attacks.min_norm import min_norm
    from pcbench.attacks.norm_bounded import Attack

    return Attack(partial(min_norm, steps=steps), batch_size=32, minimises=True)
