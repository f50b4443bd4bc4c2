"""Settings for a model or attack that a user wrote as one plain class. See docs/extending.md."""

from __future__ import annotations

import inspect
import zlib
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import ConfigDict, NonNegativeFloat

from pcbench.errors import ConfigError, PcbenchError
from pcbench.sweep.components.attacks import ClassifierAttack
from pcbench.sweep.components.base import Component, ModelSettings, Trait

if TYPE_CHECKING:
    from torch import Tensor

    from pcbench.attacks.norm_bounded import Attack
    from pcbench.attacks.threat import Oracle, Search, Threat
    from pcbench.data.dataset import Dataset
    from pcbench.model import Model

BATCH = 32


class Own(Component):
    """The YAML file's other keys are the arguments of the class."""

    model_config = ConfigDict(extra="allow")
    supplied: ClassVar[tuple[str, ...]] = ()  # the arguments that pcbench adds

    def model_post_init(self, context: Any) -> None:
        try:
            inspect.signature(self.kind).bind(**dict.fromkeys(self.supplied), **self.arguments)
        except TypeError as error:
            raise ConfigError(
                f"The settings of {self.name} do not fit {self.target}: {error}."
            ) from None

    @property
    def kind(self) -> Any:
        return resolve_name(self.target)

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    def modules(self) -> tuple[str, ...]:
        return (*super().modules(), self.target.rpartition(".")[0])


class OwnModel(ModelSettings, Own):
    supplied: ClassVar = ("variables", "classes")
    default_lr: ClassVar = 0.003

    def offers(self) -> frozenset[Trait]:
        optional = {"likelihood": Trait.LIKELIHOOD, "marginalises": Trait.MARGINALS}
        own = (trait for name, trait in optional.items() if getattr(self.kind, name, False))
        return frozenset({Trait.CLASSES, *own})

    def requirements(self) -> frozenset[Trait]:
        binary = getattr(self.kind, "binary", None)
        kinds = set() if binary is None else {Trait.BINARY if binary else Trait.CONTINUOUS}
        return super().requirements() | kinds

    def lay_out(self, data: Dataset, seed: int) -> Any:
        return None

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.own_models import OwnClassifier, OwnDensity

        wrapper = OwnDensity if Trait.LIKELIHOOD in self.offers() else OwnClassifier
        return wrapper(self.target, data.variables, data.classes, data.binary, self.arguments)

    def baseline(self) -> ModelSettings:
        return self


class OwnClosestAttack(ClassifierAttack, Own):
    def searches(self) -> dict[str, Attack]:
        from pcbench.attacks.norm_bounded import Attack

        search = partial(_checked, self.kind(**self.arguments), None)
        return {self.name: Attack(search, BATCH, minimises=True)}


class OwnBoundedAttack(ClassifierAttack, Own):
    supplied: ClassVar = ("eps",)

    eps: NonNegativeFloat

    def searches(self) -> dict[str, Attack]:
        from pcbench.attacks.norm_bounded import Attack

        search = partial(_checked, self.kind(eps=self.eps, **self.arguments), self.eps)
        return {self.name: Attack(search, BATCH, minimises=False)}


def settings_for(group: str, kind: type) -> type[Own]:
    if group == "model" and hasattr(kind, "named_parameters"):
        return OwnModel
    if group == "attack":
        return OwnBoundedAttack if "eps" in inspect.signature(kind).parameters else OwnClosestAttack
    base = "torch.nn.Module" if group == "model" else f"pcbench's settings of the {group} group"
    raise ConfigError(f"{kind.__qualname__} must be a subclass of {base}.")


def _checked(
    search: Search, eps: float | None, oracle: Oracle, x: Tensor, y: Tensor, threat: Threat
) -> Tensor:
    """The attack can neither alter the clean rows nor leave its budget."""
    import torch

    from pcbench.attacks.projected import into_ball

    # Seeded by the rows, so that a resumed attack draws what an uninterrupted one would have.
    torch.manual_seed(zlib.crc32(x.cpu().numpy().tobytes(), threat.seed))
    found = torch.as_tensor(search(oracle, x.clone(), y.clone(), threat)).to(x)
    if found.shape != x.shape:
        raise PcbenchError(f"The attack returned {tuple(found.shape)} for {tuple(x.shape)} rows.")
    if not found.isfinite().all():
        raise PcbenchError(
            "The attack returned NaN or infinity. Where it fails, return the row itself."
        )
    return found if eps is None else x + into_ball(found - x, eps, threat.norm)
