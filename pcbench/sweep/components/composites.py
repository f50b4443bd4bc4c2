"""The `model` group: circuits that are made of whole circuits."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
from pydantic import Field, SerializeAsAny, field_validator

from pcbench.data.dataset import Dataset, Split
from pcbench.errors import ConfigError, InvalidCellError
from pcbench.sweep.components.base import ModelSettings, Trait, check_size
from pcbench.sweep.components.networks import EqualSizeMlp

if TYPE_CHECKING:
    from pcbench.circuits.circuit import Circuit
    from pcbench.models.base import Model


class WithMember(ModelSettings):
    member: SerializeAsAny[ModelSettings]

    @field_validator("member", mode="before")
    @classmethod
    def _is_a_circuit(cls, member: Any) -> Any:
        if not (isinstance(member, ModelSettings) and Trait.CIRCUIT in member.offers()):
            raise ConfigError(
                "Choose the circuit that serves as a member with a slash: model/member=cnet."
            )
        return member

    def requirements(self) -> frozenset[Trait]:
        return self.needs | self.member.requirements()

    def learning_rate(self, likelihood_loss: bool) -> float:
        return self.member.learning_rate(likelihood_loss)

    def baseline(self) -> ModelSettings:
        return EqualSizeMlp.of(self)


class Mixture(WithMember):
    members: int = Field(ge=1, le=1000)
    bagged: bool

    def offers(self) -> frozenset[Trait]:
        return self.member.offers() - {Trait.EXACT_SEARCH} | {Trait.LATENT, Trait.TANGENTS}

    def lacking(self, data: Dataset) -> set[Trait]:
        """Exact searches of the members stand in for a bound, on complete bits."""
        searched = data.binary and data.complete
        return set() if searched else {Trait.LATENT, Trait.TANGENTS} - self.member.offers()

    def resolve(self, data: Dataset) -> Self:
        return self.model_copy(update={"member": self.member.resolve(data)})

    def lay_out(self, data: Dataset, seed: int) -> Any:
        """A bagged member learns its structure from rows that are drawn with replacement."""
        random, layouts = np.random.default_rng(seed), []
        count = len(data.train.x)
        for own in random.integers(2**32, size=self.members).tolist():
            rows = random.integers(count, size=count) if self.bagged else slice(None)
            layouts.append(self.member.lay_out(_of_rows(data, rows), own))
        return layouts

    def build(self, layout: Any, data: Dataset) -> Model:
        import torch

        from pcbench.circuits import mixture

        def member(own: Any) -> Model:
            """One without a layout learns its structure as it is built."""
            if own is not None or not self.bagged:
                return self.member.build(own, data)
            count = len(data.train.x)
            return self.member.build(None, _of_rows(data, torch.randint(count, (count,)).numpy()))

        first = member(layout[0])
        check_size(self.members * first.count_parameters(), "model.members")
        others = map(member, layout[1:])
        return mixture.Mixture(cast("list[Circuit]", [first, *others]))

    def baseline(self) -> ModelSettings:
        self.member.baseline()  # a circuit without classes has none
        return super().baseline()


def _of_rows(data: Dataset, rows: Any) -> Dataset:
    x, y = data.train.x, data.train.y
    return replace(data, train=Split(x[rows], None if y is None else y[rows]))


class ClassSelective(WithMember):
    needs: ClassVar = frozenset({Trait.LABELS})

    def offers(self) -> frozenset[Trait]:
        return self.member.offers() | {Trait.CLASSES}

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
