"""The `optimizer` group."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat

from pcbench.sweep.components.base import ModelSettings, ModeSettings, OptimizerSettings, Trait

if TYPE_CHECKING:
    from torch.optim import Optimizer

    from pcbench.models.base import Model


class Adam(OptimizerSettings):
    lr: PositiveFloat | None

    def resolve(self, model: ModelSettings, mode: ModeSettings) -> OptimizerSettings:
        default = model.learning_rate(Trait.LIKELIHOOD_LOSS in mode.offers())
        return self.model_copy(update={"lr": self.lr or default})

    def build(self, model: Model, batches_per_epoch: int) -> Optimizer:
        import torch

        assert self.lr is not None, "resolve first"
        return torch.optim.Adam(model.parameters(), self.lr, fused=True)


class OnlineEm(OptimizerSettings):
    needs: ClassVar = frozenset({Trait.LIKELIHOOD_LOSS, Trait.CIRCUIT})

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


class AsInThesis(Adam):
    """Online EM for a generative convolutional circuit, and Adam for all else."""

    em_lr: float = Field(gt=0, le=1)
    pseudocount: NonNegativeFloat

    def resolve(self, model: ModelSettings, mode: ModeSettings) -> OptimizerSettings:
        chosen: type[OptimizerSettings] = Adam
        values = {"name": "adam", "lr": self.lr, "batch_size": self.batch_size}
        if Trait.CONVOLUTIONS in model.offers() and Trait.LIKELIHOOD_LOSS in mode.offers():
            chosen = OnlineEm
            values |= {"name": "online_em", "lr": self.em_lr, "pseudocount": self.pseudocount}
        values["_target_"] = f"{__name__}.{chosen.__name__}"
        return chosen.model_validate(values).resolve(model, mode)


class AveragedEm(OptimizerSettings):
    needs: ClassVar = frozenset({Trait.LIKELIHOOD_LOSS, Trait.CIRCUIT})

    lr: float = Field(gt=0, le=1)

    def build(self, model: Model, batches_per_epoch: int) -> Optimizer:
        from pcbench.circuits import em

        return em.AveragedEm(model, self.lr, batches_per_epoch, self.batch_size)
