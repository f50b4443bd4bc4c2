"""A cell: one point of the grid. This is the one place that decides whether it is valid."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, SerializeAsAny

from pcbench.attacks.norms import NORMS
from pcbench.errors import InvalidCellError
from pcbench.results.kinds import Kinds
from pcbench.sweep.components.base import (
    ASSUMED,
    AttackSettings,
    Component,
    DatasetSettings,
    ModelSettings,
    ModeSettings,
    OptimizerSettings,
    Settings,
    Trait,
    TransferableAttack,
    lacking_in,
)
from pcbench.sweep.components.threat import UNRESTRICTED, ThreatSettings
from pcbench.sweep.components.trainer import TrainerSettings
from pcbench.sweep.store import digest

if TYPE_CHECKING:
    from pcbench.data.dataset import Dataset


class Stopping(Settings):
    min_delta: NonNegativeFloat
    halve_after: PositiveInt
    stop_after: PositiveInt
    min_batches: PositiveInt

    def patience(self, batches_per_epoch: int) -> tuple[int, int]:
        """`halve_after` and `stop_after` in real epochs, of which short ones count together."""
        together = math.ceil(self.min_batches / batches_per_epoch)
        return self.halve_after * together, self.stop_after * together


class Cell(Settings):
    dataset: SerializeAsAny[DatasetSettings]
    model: SerializeAsAny[ModelSettings]
    mode: SerializeAsAny[ModeSettings]
    attack: SerializeAsAny[AttackSettings]
    optimizer: SerializeAsAny[OptimizerSettings]
    threat: ThreatSettings
    stopping: Stopping
    trainer: TrainerSettings
    seed: int = Field(ge=0, lt=2**32)

    @property
    def subject(self) -> ModelSettings:
        """The model that is trained and attacked."""
        return self.mode.subject(self.model)

    def check(self, data: Dataset | None = None) -> None:
        """Raise InvalidCellError unless each part gets what it needs from the others. What a
        user's table offers is known only from its `data`."""
        for group, part in (("mode", self.mode), ("attack", self.attack)):
            if part.under_threat is None and self.threat != UNRESTRICTED:
                raise InvalidCellError(
                    f"{group}={part.name} cannot keep to threat.fixed or .units."
                )
        data = data and self.threat.applied(data)
        self._check_needs(lacking_in(data) if data else set())
        if data:
            self.attack.check(self.subject, data)
            adapted = self.model_copy(update={"mode": self.mode.adapt(data)})
            adapted._check_needs(self.subject.lacking(data))

    def _check_needs(self, absent: set[Trait]) -> None:
        parts: dict[str, Component] = {
            "dataset": self.dataset,
            "model": self.subject,
            "mode": self.mode,
            "optimizer": self.optimizer,
            "attack": self.attack,
        }
        called = {group: f"{group}={part.name}" for group, part in parts.items()}
        if parts["model"] is not self.model:
            called["model"] = f"the network of mode={self.mode.name}"
        for group, part in parts.items():
            for trait in sorted(part.requirements(), key=lambda trait: trait.name):
                provider = parts[trait.provider]
                if trait in absent or trait not in provider.offers() | ASSUMED:
                    raise InvalidCellError(
                        f"{called[group]} needs {trait.description}, "
                        f"which {called[trait.provider]} does not have. {provider.advice(trait)}"
                    )

    def resolve(self, data: Dataset) -> Self:
        """This cell with every setting that was left as null filled in."""
        model, data = self.model.resolve(data), self.threat.applied(data)
        mode, attack = self.mode.adapt(data).resolve(model), self.attack.resolve(data)
        optimizer = self.optimizer.sized(len(data.train.x)).resolve(self.subject, mode)
        # Points come from the generative model, which a model from a file has no reason to train.
        alone = Trait.LIKELIHOOD not in (offers := self.subject.offers()) or Trait.WEIGHTS in offers
        if isinstance(attack, TransferableAttack) and alone:
            attack = attack.model_copy(update={"transfers": False})
        threat = self.threat if mode.under_threat or attack.under_threat else UNRESTRICTED
        self.trainer.check(self.subject, optimizer)
        parts = {"model": model, "mode": mode, "optimizer": optimizer, "attack": attack}
        return self.model_copy(update={**parts, "threat": threat})

    @property
    def uses_labels(self) -> bool:
        return Trait.CLASSES in self.subject.offers()

    def settings(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True)

    def axes(self, attacked: bool = True) -> dict[str, Any]:
        """The place in the grid of the cell, or else of its model. An ignored axis is None."""
        attack = self.attack if attacked else None
        budgets = (getattr(part, "h", None) for part in (attack, self.mode))
        h, norm = next((h for h in budgets if h is not None), None), getattr(attack, "norm", None)
        offered = self.dataset.offers()
        return {
            "dataset": self.dataset.name,
            "model": self.model.name,
            "mode": self.mode.name,
            "attack": getattr(attack, "name", None),
            # A user's part may mean something else by these names.
            "h": h if isinstance(h, int) and Trait.CHANGES in offered else None,
            "norm": norm if norm in list(NORMS) and Trait.NUMBERS in offered else None,
            "seed": self.seed,
        }

    def kinds(self) -> Kinds:
        """A user's subclass of one of our modes does not take that mode's place and colour."""
        mode, ours = self.mode.mode_kind, self.mode.target.startswith("pcbench.")
        declared = ours or "mode_kind" in vars(type(self.mode))
        return Kinds(self.attack.attack_kind, mode if declared else replace(mode, rank=None))

    def label(self, attacked: bool = True) -> str:
        return "-".join(
            f"{axis}{value}" if isinstance(value, int) else value
            for axis, value in self.axes(attacked).items()
            if value is not None
        )

    def folder_name(self) -> str:
        """The same on every run, and different for any other settings."""
        return f"{self.label()}-{digest(self.settings())[:8]}"
