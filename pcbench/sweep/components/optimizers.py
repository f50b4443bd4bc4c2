"""The `optimizer` group."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat

from pcbench.sweep.components.base import ModelSettings, OptimizerSettings, Trait

if TYPE_CHECKING:
    from torch.optim import Optimizer

    from pcbench.model import Model


class Adam(OptimizerSettings):
    lr: PositiveFloat | None

    def resolve(self, model: ModelSettings) -> Self:
        return self.model_copy(update={"lr": self.lr or model.default_lr})

    def build(self, model: Model, batches_per_epoch: int) -> Optimizer:
        import torch

        assert self.lr is not None, "resolve first"
        return torch.optim.Adam(model.parameters(), self.lr)


class OnlineEm(OptimizerSettings):
    needs: ClassVar = frozenset({Trait.LIKELIHOOD_LOSS})

    lr: float = Field(gt=0, le=1)
    pseudocount: NonNegativeFloat

    def build(self, model: Model, batches_per_epoch: int) -> Optimizer:
        from pcbench.circuits.em import ExpectationMaximisation

        batches = self.batches_per_update(batches_per_epoch)
        return ExpectationMaximisation(model, self.lr, batches, self.batch_size, self.pseudocount)

    def batches_per_update(self, batches_per_epoch: int) -> int:
        return 1


class FullEm(OnlineEm):
    def batches_per_update(self, batches_per_epoch: int) -> int:
        return batches_per_epoch


class AveragedEm(OptimizerSettings):
    needs: ClassVar = frozenset({Trait.LIKELIHOOD_LOSS})

    lr: float = Field(gt=0, le=1)

    def build(self, model: Model, batches_per_epoch: int) -> Optimizer:
        from pcbench.circuits import em

        return em.AveragedEm(model, self.lr, batches_per_epoch, self.batch_size)
