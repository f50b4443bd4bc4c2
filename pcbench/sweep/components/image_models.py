"""The `model` group: circuits for images, and their matched networks."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, NonNegativeInt, PositiveInt

from pcbench.circuits import windows
from pcbench.errors import InvalidCellError
from pcbench.sweep.components.base import LATENT_CIRCUIT, ModelSettings, Trait, check_size
from pcbench.sweep.components.networks import Dropout, EqualSizeMlp, NetworkSettings, WithLeaves

if TYPE_CHECKING:
    from pcbench.data.dataset import Dataset
    from pcbench.models.base import Model


class ImageModel(WithLeaves):
    needs: ClassVar = frozenset({Trait.IMAGES})
    provides: ClassVar = LATENT_CIRCUIT | {Trait.CLASSES}
    default_lr: ClassVar = 0.03
    generative_lr: ClassVar = 0.1


class Layered(ImageModel):
    leaves: PositiveInt
    dropout: Dropout

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.circuits.layered import LayeredCircuit

        circuit = LayeredCircuit(
            data.variables, layout, self.leaves, data.classes, self.family(data), self.dropout
        )
        circuit.initialise(*data.train.tensors())
        return circuit


class Convolutions(ImageModel):
    """The sizes that a circuit and its matched network share."""

    leaves: PositiveInt
    dropout: Dropout
    channels: list[PositiveInt] = Field(min_length=1)
    local: NonNegativeInt
    dense_first: bool
    overlapping: bool

    def windows(self, data: Dataset) -> list[windows.Window]:
        assert data.image_shape is not None
        make = windows.overlapping_windows if self.overlapping else windows.halving_windows
        return make(data.image_shape)


class Convolutional(Convolutions, Layered):
    provides: ClassVar = ImageModel.provides | {Trait.CONVOLUTIONS}

    def resolve(self, data: Dataset) -> Self:
        """A smaller image needs fewer layers; a larger one repeats the last."""
        assert data.image_shape is not None
        if self.dense_first and any(side % 2 for side in data.image_shape):
            raise InvalidCellError("model.dense_first=true needs images with even sides.")
        layers = len(self.windows(data)) - 1
        channels = (self.channels + self.channels[-1:] * layers)[:layers]
        shape, units = data.image_shape, self.leaves**4 if self.dense_first else self.leaves
        weights = self.leaves * data.variables
        for window, outputs in zip(self.windows(data), [*channels, data.classes], strict=True):
            shape = window.output(shape)
            weights, units = weights + shape[0] * shape[1] * units * outputs, outputs
        check_size(weights, "model.leaves or model.channels")
        return self.model_copy(update={"channels": channels})

    def lay_out(self, data: Dataset, seed: int) -> Any:
        from pcbench.circuits.image_layouts import convolutional_layout

        assert data.image_shape is not None
        return convolutional_layout(
            data.image_shape, self.windows(data), self.channels, self.local, self.dense_first
        )

    def baseline(self) -> ModelSettings:
        return MatchedCnn.model_validate(self.model_dump(by_alias=True))


class MatchedCnn(NetworkSettings, Convolutions):
    needs: ClassVar = NetworkSettings.needs | ImageModel.needs

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.baselines import cnn

        assert data.image_shape is not None
        sizes = self.leaves, self.channels, self.local, self.dense_first, self.dropout
        plain = [list(window) for window in self.windows(data)]
        return cnn.MatchedCnn(data.image_shape, data.classes, plain, *sizes)


class RatImage(Layered):
    default_lr: ClassVar = 0.01
    generative_lr: ClassVar = 0.03

    sums: PositiveInt

    def resolve(self, data: Dataset) -> Self:
        per_class = self.leaves * data.variables + 128 * self.sums * self.leaves + 16 * self.sums**3
        check_size(per_class * data.classes, "model.leaves or model.sums")
        return self

    def lay_out(self, data: Dataset, seed: int) -> Any:
        from pcbench.circuits.image_layouts import random_image_layout

        return random_image_layout(data.variables, data.classes, self.sums, seed)

    def baseline(self) -> ModelSettings:
        return RatImageMlp.model_validate(self.model_dump(by_alias=True))


class RatImageMlp(NetworkSettings, RatImage):
    """The MLP with a hidden layer for each layer of sums, and the nearest parameter count."""

    needs: ClassVar = NetworkSettings.needs | RatImage.needs

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.baselines.mlp import Mlp

        circuit = RatImage.lay_out(self, data, seed=0)
        parameters = RatImage.build(self, circuit, data).count_parameters()
        return Mlp.matching(data.variables, data.classes, len(circuit["levels"]) + 1, parameters)


class Pd(ImageModel):
    pieces: int = Field(ge=2, le=16)
    units: PositiveInt

    def resolve(self, data: Dataset) -> Self:
        cuts = self.pieces * (self.pieces + 1) * math.comb(self.pieces + 1, 3)
        weights = self.units * data.variables + cuts * self.units**2 * max(self.units, data.classes)
        check_size(weights, "model.pieces or model.units")
        return self

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.circuits.poon_domingos import PoonDomingos

        assert data.image_shape is not None
        sizes = self.pieces, self.units, data.classes
        circuit = PoonDomingos(data.image_shape, *sizes, self.family(data))
        circuit.initialise(*data.train.tensors())
        return circuit

    def baseline(self) -> ModelSettings:
        return EqualSizeMlp.of(self)
