"""Settings for a model, mode or attack written as one plain class. See docs/extending.md."""

from __future__ import annotations

import inspect
import json
from collections.abc import Container, Mapping, Sequence
from functools import partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import NonNegativeFloat, SerializerFunctionWrapHandler, model_serializer

from pcbench.attacks.norms import NORMS, Norm
from pcbench.errors import ConfigError
from pcbench.results.kinds import AttackKind
from pcbench.sweep.components.attacks import ClassifierAttack
from pcbench.sweep.components.base import (
    LATENT_CIRCUIT,
    Component,
    ModelSettings,
    ModeSettings,
    Trait,
)
from pcbench.sweep.components.networks import EqualSizeMlp, WithLeaves, encoded_levels

if TYPE_CHECKING:
    from pcbench.attacks.norm_bounded import Attack
    from pcbench.data.dataset import Dataset
    from pcbench.models.base import Model
    from pcbench.training.modes import Mode, Schedule

BATCH = 32
MIN_VARIANCE = 0.01  # of the Gaussian leaves of a graph, unless its file sets one


class Own(Component):
    supplied: ClassVar[tuple[str, ...]] = ()  # the arguments that pcbench adds

    arguments: dict[str, Any]  # of the class; kept apart, so that they may have any names

    def model_post_init(self, context: Any) -> None:
        if taken := [name for name in self.supplied if name in self.arguments]:
            raise ConfigError(f"pcbench gives {self.target} its {taken[0]}. Remove that setting.")
        try:
            inspect.signature(self.user_class).bind(
                **dict.fromkeys(self.supplied), **self.arguments
            )
        except TypeError as error:
            raise ConfigError(
                f"The settings of {self.name} do not fit {self.target}: {error}."
            ) from None

    @model_serializer(mode="wrap")
    def _flat(self, serialise: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Under the keys of the command line. Where the class has taken a key for another value,
        pcbench's own gets a prefix."""
        ours: dict[str, Any] = serialise(self)
        theirs: dict[str, Any] = ours.pop("arguments")
        return {k if theirs.get(k, v) == v else f"pcbench_{k}": v for k, v in ours.items()} | theirs

    @property
    def user_class(self) -> Any:
        return resolve_name(self.target)

    def says(self, attribute: str) -> Any:
        return getattr(self.user_class, attribute, None)

    def kind_of_data(self) -> set[Trait]:
        binary = self.says("binary")
        return set() if binary is None else {Trait.BINARY if binary else Trait.CONTINUOUS}


class OwnModel(ModelSettings, Own):
    supplied: ClassVar = ("variables", "classes")
    default_lr: ClassVar = 0.003
    _tried: ClassVar[dict[str, set[Trait]]] = {}  # many cells of a grid share a model

    def offers(self) -> frozenset[Trait]:
        optional = {"likelihood": Trait.LIKELIHOOD, "marginalises": Trait.MARGINALS}
        own = (trait for name, trait in optional.items() if self.says(name))
        return frozenset({Trait.CLASSES, *own})

    def requirements(self) -> frozenset[Trait]:
        unmixed = (
            {Trait.UNMIXED} if self.says("likelihood") else set()
        )  # one-hot rows have no density
        return super().requirements() | self.kind_of_data() | unmixed

    def lacking(self, data: Dataset) -> set[Trait]:
        from pcbench.models.own_trial import try_out

        key = json.dumps([id(self.user_class), self.arguments, data.training_checksum])
        if key not in self._tried:
            differentiable = try_out(self.target, partial(self.build, None, data), data.train.x)
            self._tried[key] = set() if differentiable else {Trait.GRADIENTS}
        return self._tried[key]

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.models.own import OwnClassifier, OwnDensity

        wrapper = OwnDensity if Trait.LIKELIHOOD in self.offers() else OwnClassifier
        sizes = data.variables, data.classes, data.binary
        return wrapper(self.target, *sizes, self.arguments, encoded_levels(data))

    def baseline(self) -> ModelSettings:
        return self


class OwnGraph(WithLeaves, Own):
    """A function that returns a `pcbench.graph`. Unless it takes `classes` and returns a root for
    each, it is called once for each class."""

    default_lr: ClassVar = 0.1
    _tried: ClassVar[dict[str, set[Trait]]] = {}

    @property
    def supplied(self) -> tuple[str, ...]:  # type: ignore[override]
        asked = inspect.signature(self.user_class).parameters
        return ("variables", "classes") if "classes" in asked else ("variables",)

    def offers(self) -> frozenset[Trait]:
        return LATENT_CIRCUIT | {Trait.CLASSES}

    def lacking(self, data: Dataset) -> set[Trait]:
        from pcbench.proofs.relaxation import latent_parts

        key = json.dumps([id(self.user_class), self.arguments, data.training_checksum])
        if key not in self._tried:
            latent = latent_parts(self.build(None, data))
            self._tried[key] = set() if latent else {Trait.LATENT, Trait.TANGENTS}
        return self._tried[key]

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.circuits.graphs.build import started_on
        from pcbench.circuits.region_graph import StructureError

        function = partial(self.user_class, variables=data.variables, **self.arguments)
        if "classes" in self.supplied:
            roots = function(classes=data.classes)
        else:
            roots = [function() for _ in range(data.classes)]
        if not isinstance(roots, Sequence) or len(roots) != data.classes:
            raise ConfigError(f"{self.target} takes `classes`, so it must return that many roots.")
        try:
            return started_on(roots, data, self.family(data))
        except StructureError as error:
            raise ConfigError(f"{self.target}: {error}") from None

    def baseline(self) -> ModelSettings:
        return EqualSizeMlp.of(self)


class OwnMode(ModeSettings, Own):
    under_threat: ClassVar[bool | None] = False

    def requirements(self) -> frozenset[Trait]:
        needs = {Trait.LIKELIHOOD} if self.says("likelihood") else {Trait.LABELS, Trait.CLASSES}
        return frozenset(needs | self.kind_of_data())

    def offers(self) -> frozenset[Trait]:
        return frozenset({Trait.LIKELIHOOD_LOSS} if self.says("likelihood") else ())

    def build(self, model: Model, schedule: Schedule) -> Mode:
        from pcbench.training.own import OwnLoss

        norm = NORMS[getattr(self, "norm", "l2")]
        return OwnLoss(model, schedule, self.user_class(**self.arguments), norm)


class OwnBoundedMode(OwnMode):
    under_threat: ClassVar = None

    eps: NonNegativeFloat
    norm: Norm


class OwnClosestAttack(ClassifierAttack, Own):
    attack_kind: ClassVar = AttackKind("class", minimises=True)

    def searches(self, data: Dataset) -> dict[str, Attack]:
        from pcbench.attacks.own import checked

        search = self.user_class(**self.arguments)
        return self.alone(partial(checked, search, getattr(self, "eps", None)), BATCH)


class OwnBoundedAttack(OwnClosestAttack):
    attack_kind: ClassVar = AttackKind("class")

    eps: NonNegativeFloat


def settings_for(
    group: str,
    kind: Any,
    values: Mapping[str, Any],
    shared: Container[str],
    defaulted: Container[str],
    axes: Mapping[str, Any],
) -> tuple[type[Own], dict[str, Any]]:
    """The settings class for a user's class, and its values.

    `shared` are the keys that every option of the group accepts, and `defaulted` those of them that
    nobody has set. `axes` has the sweep's own values, for the keys that the class takes over.
    """
    parameters = inspect.signature(kind).parameters
    takes_any = any(own.kind is own.VAR_KEYWORD for own in parameters.values())

    def is_argument(key: str) -> bool:
        if key in ("_target_", "name"):
            return key in parameters
        if key == "eps" and key in parameters:
            return True
        return key not in shared or (key not in defaulted and (key in parameters or takes_any))

    arguments = {key: value for key, value in values.items() if is_argument(key)}
    ours = {key: values[key] for key in ("_target_", "name") if key in values}
    ours["arguments"] = arguments
    if inspect.isfunction(kind):
        floor = values.get("min_variance", MIN_VARIANCE)
        if "min_variance" not in parameters:
            arguments.pop("min_variance", None)
        return OwnGraph, ours | {"min_variance": floor}
    if group == "model" and hasattr(kind, "named_parameters"):
        return OwnModel, ours
    if group not in ("attack", "mode"):
        base = "torch.nn.Module" if group == "model" else f"pcbench's settings of the {group} group"
        raise ConfigError(f"{kind.__qualname__} must be a subclass of {base}.")
    if "__call__" not in dir(kind):
        raise ConfigError(f"{kind.__qualname__} needs a method __call__(model, x, y, threat).")
    foreign_norm = "norm" in arguments and arguments["norm"] not in list(NORMS)
    norm = {"norm": axes["norm"] if foreign_norm else values.get("norm")}
    budget = {"eps": arguments["eps"], **norm} if "eps" in arguments else {}
    if group == "mode":
        return OwnBoundedMode if budget else OwnMode, ours | budget
    ours |= {key: axes[key] if key in arguments else values.get(key) for key in ("samples", "h")}
    return OwnBoundedAttack if budget else OwnClosestAttack, ours | norm | budget
