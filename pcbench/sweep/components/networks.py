"""The `model` group: neural networks that stand for themselves."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field, PositiveInt, SerializeAsAny

from pcbench.sweep.components.base import ModelSettings, Trait, check_size

if TYPE_CHECKING:
    from pcbench.circuits.leaves import Family, Floor
    from pcbench.data.dataset import Dataset
    from pcbench.models.base import Model

Dropout = Annotated[float, Field(ge=0, lt=1)]
# In raw units. Below it, a Gaussian gives one whole number a density over 1, which training
# exploits: a column of few values then decides the class.
WHOLE_VARIANCE = 1 / (2 * math.pi)


def encoded_levels(data: Dataset) -> list[int]:
    """What a network needs for its one-hot inputs."""
    return list(data.levels) if data.mixed else []


class WithLeaves(ModelSettings):
    min_variance: float = Field(ge=1e-4)  # smaller ones lose digits in float32

    def family(self, data: Dataset) -> Family:
        from pcbench.circuits.leaves import BERNOULLI, gaussian
        from pcbench.circuits.mixed import mixed

        if data.mixed:
            return mixed(data.levels, self._floor(data))
        return BERNOULLI if data.binary else gaussian(self._floor(data))

    def _floor(self, data: Dataset) -> Floor:
        if "whole" not in data.kinds:
            return self.min_variance
        columns = zip(data.kinds, data.preprocessing.scale, strict=True)
        return [
            max(self.min_variance, (kind == "whole") * WHOLE_VARIANCE / scale**2)
            for kind, scale in columns
        ]


class NetworkSettings(ModelSettings):
    needs: ClassVar = frozenset({Trait.LABELS})
    provides: ClassVar = frozenset({Trait.CLASSES})
    default_lr: ClassVar = 0.001

    def lay_out(self, data: Dataset, seed: int) -> Any:
        """Not that of a circuit whose sizes it inherits."""

    def baseline(self) -> ModelSettings:
        return self


class HiddenLayers(NetworkSettings):
    weights_a_variable: ClassVar = 1  # for each unit of a layer

    depth: PositiveInt
    width: PositiveInt

    def resolve(self, data: Dataset) -> Self:
        inputs = self.weights_a_variable * data.variables + (self.depth - 1) * self.width
        check_size((inputs + data.classes) * self.width, "model.depth or model.width")
        return self


class Mlp(HiddenLayers):
    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.baselines import mlp

        return mlp.Mlp(data.variables, data.classes, self.depth, self.width, encoded_levels(data))


class Made(HiddenLayers, WithLeaves):
    needs: ClassVar = frozenset({Trait.UNMIXED})
    provides: ClassVar = frozenset({Trait.CLASSES, Trait.LIKELIHOOD})
    weights_a_variable: ClassVar = 3

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.baselines import made

        sizes = data.variables, data.classes, self.depth, self.width
        model = made.Made(*sizes, self.family(data), class_outputs=data.train.y is not None)
        model.become_naive_bayes(*data.train.tensors())
        return model


class EqualSizeMlp(NetworkSettings):
    """Two hidden layers, and about as many parameters as `circuit`."""

    circuit: SerializeAsAny[ModelSettings]

    @classmethod
    def of(cls, circuit: ModelSettings) -> Self:
        return cls.model_validate(
            {"_target_": circuit.target, "name": circuit.name, "circuit": circuit}
        )

    def requirements(self) -> frozenset[Trait]:
        return super().requirements() | self.circuit.requirements()

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.baselines import mlp

        circuit = self.circuit.build(self.circuit.lay_out(data, seed=0), data)
        return mlp.Mlp.matching(
            data.variables, data.classes, 2, circuit.count_parameters(), encoded_levels(data)
        )


class Cnn(NetworkSettings):
    needs: ClassVar = NetworkSettings.needs | {Trait.IMAGES}

    dropout: Dropout

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.baselines.cnn import ReferenceCnn

        assert data.image_shape is not None
        return ReferenceCnn(data.image_shape, data.classes, self.dropout)
