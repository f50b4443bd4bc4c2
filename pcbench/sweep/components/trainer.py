"""The `trainer` group: the arguments of Lightning's Trainer, and why a few are refused."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from pcbench.errors import ConfigError, InvalidCellError
from pcbench.sweep.components.base import IfUsed, ModelSettings, OptimizerSettings, Settings, Trait
from pcbench.sweep.components.optimizers import Em, FullEm

Batches = PositiveInt | Annotated[float, Field(gt=0, le=1)]
Precision = Literal[
    32, 64, 16, "32-true", "64-true", "16-mixed", "bf16", "bf16-mixed", "16-true", "bf16-true"
]
# It changes no result, so it is in no key and no record.
Aside = Field(default=None, exclude=True)

ONE_DEVICE = (
    "batches are not sharded, so further devices would only repeat the first one's work. "
    "launcher=parallel gives each its own cells"
)
OUTSIDE_THE_KEY = (
    "the store's key would not cover that code, nor a checkpoint its state, so a stored model "
    "could stand for another training. The group stopping has the early stopping"
)
# The one value that each of these can have, and why.
FIXED = {
    "strategy": ("auto", ONE_DEVICE),
    "num_nodes": (1, ONE_DEVICE),
    "callbacks": (None, OUTSIDE_THE_KEY),
    "plugins": (None, OUTSIDE_THE_KEY),
    "inference_mode": (False, "adversaries and proofs take gradients during validation"),
    "barebones": (False, "it hides the validation loss, which chooses the epoch to keep"),
    "model_registry": (None, "models go to paths.store, and with wandb.upload_weights to W&B"),
}
# What leaves each of these without effect, and what it would do to EM.
NOT_UNDER_EM = {
    "gradient_clip_val": (0, "EM's gradients are counts, which may not be clipped"),
    "accumulate_grad_batches": (
        1,
        "EM would weigh its counts wrongly. Raise optimizer.batch_size, or set optimizer=full_em",
    ),
}


class TrainerSettings(Settings):
    """Null leaves an argument to Lightning, or to `make_trainer`."""

    max_epochs: PositiveInt
    min_epochs: PositiveInt | None
    max_steps: PositiveInt | None
    max_time: Annotated[str, Field(pattern=r"^\d+:\d+:\d+:\d+$")] | None
    limit_train_batches: Batches | None
    limit_val_batches: Batches | None
    accelerator: Literal["auto", "cpu", "gpu", "cuda", "mps"]
    # The batches are not sharded, so several devices would only repeat each other's work.
    devices: Literal[1] | Annotated[list[int], Field(min_length=1, max_length=1)]
    deterministic: bool | Literal["warn"]

    gradient_clip_val: IfUsed[NonNegativeFloat] = None
    gradient_clip_algorithm: IfUsed[Literal["norm", "value"]] = None
    accumulate_grad_batches: IfUsed[PositiveInt] = None
    precision: IfUsed[Precision] = None
    min_steps: IfUsed[PositiveInt] = None
    val_check_interval: IfUsed[Batches] = None
    check_val_every_n_epoch: IfUsed[PositiveInt] = None
    overfit_batches: IfUsed[NonNegativeInt | Batches] = None
    fast_dev_run: IfUsed[bool | NonNegativeInt] = None
    benchmark: IfUsed[bool] = None

    enable_progress_bar: bool | None = Aside
    enable_model_summary: bool | None = Aside
    enable_checkpointing: bool | None = Aside
    enable_autolog_hparams: bool | None = Aside
    logger: bool | None = Aside
    log_every_n_steps: PositiveInt | None = Aside
    default_root_dir: str | None = Aside
    profiler: Literal["simple", "advanced", "pytorch"] | None = Aside
    detect_anomaly: bool | None = Aside
    num_sanity_val_steps: Annotated[int, Field(ge=-1)] | None = Aside
    limit_test_batches: Batches | None = Aside
    limit_predict_batches: Batches | None = Aside
    reload_dataloaders_every_n_epochs: NonNegativeInt | None = Aside
    sync_batchnorm: bool | None = Aside
    use_distributed_sampler: bool | None = Aside

    @model_validator(mode="before")
    @classmethod
    def _without_the_fixed(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            return values
        for key, (only, why) in FIXED.items():
            if values.get(key) not in (None, [], only):
                raise ConfigError(f"trainer.{key}={values[key]} is refused: {why}.")
        devices = values.get("devices")
        if isinstance(devices, int | list) and devices not in (0, 1) and not _one_index(devices):
            raise ConfigError(f"trainer.devices={devices} is not valid: {ONE_DEVICE}.")
        return {key: value for key, value in values.items() if key not in FIXED}

    def check(self, model: ModelSettings, optimizer: OptimizerSettings) -> None:
        """Raise InvalidCellError for what would change EM's counts, or weaken a proof."""
        for key, (neutral, why) in NOT_UNDER_EM.items() if isinstance(optimizer, Em) else ():
            if getattr(self, key) not in (None, neutral):
                raise InvalidCellError(f"optimizer={optimizer.name} takes no trainer.{key}: {why}.")
        if isinstance(optimizer, FullEm) and self.val_check_interval not in (None, 1):
            raise InvalidCellError(
                f"optimizer={optimizer.name} takes no trainer.val_check_interval: it updates once "
                "an epoch, so the validations in between would stop it early."
            )
        if "16" in str(self.precision) and Trait.CIRCUIT in model.offers():
            raise InvalidCellError(
                f"A circuit cannot train in trainer.precision={self.precision}: it keeps three "
                "digits of a log-likelihood, too few for EM's counts and for a proof's bounds. "
                "Choose 32 or 64."
            )

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in self if value is not None}

    def asks_for_a_device(self) -> bool:
        return self.accelerator not in ("auto", "cpu") or self.devices != 1


def _one_index(devices: int | list[Any]) -> bool:
    return isinstance(devices, list) and len(devices) == 1


TRAINER_KEYS = frozenset({*TrainerSettings.model_fields, *FIXED})
