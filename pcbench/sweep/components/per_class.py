"""The `model` group: one circuit for each class."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from pydantic import SerializeAsAny, field_validator

from pcbench.errors import ConfigError, InvalidCellError
from pcbench.sweep.components.base import ModelSettings, Trait
from pcbench.sweep.components.networks import EqualSizeMlp

if TYPE_CHECKING:
    from pcbench.circuits.circuit import Circuit
    from pcbench.data.dataset import Dataset
    from pcbench.models.base import Model


class ClassSelective(ModelSettings):
    needs: ClassVar = frozenset({Trait.LABELS})

    member: SerializeAsAny[ModelSettings]

    @field_validator("member", mode="before")
    @classmethod
    def _is_a_circuit(cls, member: Any) -> Any:
        if not (isinstance(member, ModelSettings) and Trait.CIRCUIT in member.offers()):
            raise ConfigError("Choose a circuit for each class with a slash: model/member=cnet.")
        return member

    def requirements(self) -> frozenset[Trait]:
        return self.needs | self.member.requirements()

    def offers(self) -> frozenset[Trait]:
        return self.member.offers() | {Trait.CLASSES}

    def learning_rate(self, likelihood_loss: bool) -> float:
        return self.member.learning_rate(likelihood_loss)

    def resolve(self, data: Dataset) -> Self:
        assert data.train.y is not None
        if len(set(data.train.y.tolist())) < data.classes:
            raise InvalidCellError("model=class_selective needs training rows of every class.")
        return self.model_copy(update={"member": self.member.resolve(data.unlabelled())})

    def lay_out(self, data: Dataset, seed: int) -> Any:
        return [self.member.lay_out(data.of_class(label), seed) for label in range(data.classes)]

    def build(self, layout: Any, data: Dataset) -> Model:
        import torch

        from pcbench.circuits import class_selective

        members = [self.member.build(own, data.of_class(label)) for label, own in enumerate(layout)]
        model = class_selective.ClassSelective(cast("list[Circuit]", members))
        model.initialise(torch.from_numpy(data.train.y))
        return model

    def baseline(self) -> ModelSettings:
        return EqualSizeMlp.of(self)
