"""The `model` group: neural networks that stand for themselves."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import Field, PositiveInt

from pcbench.sweep.components.base import ModelSettings, Trait, check_size

if TYPE_CHECKING:
    from pcbench.data.dataset import Dataset
    from pcbench.model import Model

Dropout = Annotated[float, Field(ge=0, lt=1)]


class NetworkSettings(ModelSettings):
    needs: ClassVar = frozenset({Trait.LABELS})
    provides: ClassVar = frozenset({Trait.CLASSES})
    default_lr: ClassVar = 0.001

    def lay_out(self, data: Dataset, seed: int) -> Any:
        return None

    def baseline(self) -> ModelSettings:
        return self


class Mlp(NetworkSettings):
    depth: PositiveInt
    width: PositiveInt

    def resolve(self, data: Dataset) -> Self:
        inputs = data.variables + (self.depth - 1) * self.width + data.classes
        check_size(inputs * self.width, "model.depth or model.width")
        return self

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.baselines import mlp

        return mlp.Mlp(data.variables, data.classes, self.depth, self.width)


class Cnn(NetworkSettings):
    needs: ClassVar = NetworkSettings.needs | {Trait.IMAGES}

    dropout: Dropout

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.baselines.cnn import ReferenceCnn

        assert data.image_shape is not None
        return ReferenceCnn(data.image_shape, data.classes, self.dropout)
