"""The `optimizer` group."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field, NonNegativeFloat, PositiveFloat

from pcbench.errors import ConfigError, InvalidCellError
from pcbench.sweep.components.base import (
    IfUsed,
    ModelSettings,
    ModeSettings,
    OptimizerSettings,
    Trait,
)
from pcbench.sweep.components.own import Own

if TYPE_CHECKING:
    from torch import Tensor
    from torch.optim import Optimizer

    from pcbench.models.base import Model

Betas = Annotated[list[Annotated[float, Field(ge=0, lt=1)]], Field(min_length=2, max_length=2)]
ADAMS = {"weight_decay", "betas", "eps", "amsgrad"}
NOT_FOR_EM = (
    "EM solves for the weights and takes no gradient step. Its optimizer.pseudocount, or a tree's "
    "model.smoothing, pulls them towards uniform. Or choose optimizer=adam."
)


class ByGradient(OptimizerSettings):
    lr: PositiveFloat | None

    def resolve(self, model: ModelSettings, mode: ModeSettings) -> OptimizerSettings:
        default = model.learning_rate(Trait.LIKELIHOOD_LOSS in mode.offers())
        return self.model_copy(update={"lr": self.lr or default})


class Adam(ByGradient):
    weight_decay: IfUsed[NonNegativeFloat] = None
    betas: IfUsed[Betas] = None
    eps: IfUsed[PositiveFloat] = None
    amsgrad: IfUsed[bool] = None

    def build(self, model: Model, batches_per_epoch: int) -> Optimizer:
        import torch

        assert self.lr is not None, "resolve first"
        others = self.model_dump(include=ADAMS)
        adam = torch.optim.Adam(model.parameters(), self.lr, fused=True, **others)
        # Else Lightning would not clip its gradients under mixed precision.
        adam._step_supports_amp_scaling = False
        return adam


class TorchOptimizer(ByGradient, Own):
    """Any subclass of torch's Optimizer that `_target_` names."""

    @staticmethod
    def values(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
        """From the config, where `_target_` may have been set on top of one of our options."""
        name = values.get("name", "adam")
        if name == "thesis" or str(name).endswith("_em"):
            raise ConfigError(f"optimizer={name} has no _target_ to change. Add optimizer=adam.")
        ours = {key: values.get(key) for key in ("_target_", "lr", "batch_size")}
        others = values.keys() - {*ours, "name", "_partial_"}
        arguments = {key: values[key] for key in sorted(others) if values[key] is not None}
        return ours | {
            "name": kind.__name__.lower() if name == "adam" else name,
            "arguments": arguments,
        }

    def model_post_init(self, context: Any) -> None:
        """Its class checks its own arguments, before any job starts."""
        import torch

        if not issubclass(self.user_class, torch.optim.Optimizer):
            raise ConfigError(f"{self.target} must be a subclass of torch.optim.Optimizer.")
        self._over([torch.zeros(2, 2, requires_grad=True)])

    def classes(self) -> tuple[str, ...]:
        """The keys have torch by its version."""
        return tuple(name for name in super().classes() if not name.startswith("torch."))

    def build(self, model: Model, batches_per_epoch: int) -> Optimizer:
        return self._over(model.parameters())

    def _over(self, parameters: Iterable[Tensor]) -> Optimizer:
        try:
            optimizer: Optimizer = self.user_class(parameters, lr=self.lr or 1e-3, **self.arguments)
        except (TypeError, ValueError, RuntimeError, LookupError) as error:
            raise ConfigError(f"{self.target} refuses its settings: {error}") from error
        return optimizer


class Em(OptimizerSettings):
    needs: ClassVar = frozenset({Trait.LIKELIHOOD_LOSS, Trait.CIRCUIT})

    lr: float = Field(gt=0, le=1)


class OnlineEm(Em):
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
        adams = self.model_dump(include=ADAMS)
        values = {"name": "adam", "lr": self.lr, "batch_size": self.batch_size, **adams}
        if Trait.CONVOLUTIONS in model.offers() and Trait.LIKELIHOOD_LOSS in mode.offers():
            if adams:
                raise InvalidCellError(f"Here optimizer=thesis takes no {min(adams)}. {NOT_FOR_EM}")
            chosen = OnlineEm
            values |= {"name": "online_em", "lr": self.em_lr, "pseudocount": self.pseudocount}
        values["_target_"] = f"{__name__}.{chosen.__name__}"
        return chosen.model_validate(values).resolve(model, mode)


class AveragedEm(Em):
    def build(self, model: Model, batches_per_epoch: int) -> Optimizer:
        from pcbench.circuits import em

        return em.AveragedEm(model, self.lr, batches_per_epoch, self.batch_size)
