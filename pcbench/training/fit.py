"""Fit a mode with Lightning, and end on the weights that did best on the validation split."""

import copy
import logging
import math
import signal
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lightning_fabric.plugins.environments.lightning import LightningEnvironment
from lightning_fabric.utilities.exceptions import MisconfigurationException
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.callbacks import EarlyStopping
from pytorch_lightning.utilities.exceptions import SIGTERMException
from torch import Tensor
from torch.nn import BatchNorm1d

from pcbench.data.dataset import Split, value_range
from pcbench.errors import ConfigError
from pcbench.training.batches import Batches
from pcbench.training.checkpoint import Resumption
from pcbench.training.devices import check_usable, choose_accelerator, device_name
from pcbench.training.isolation import CallersSigterm
from pcbench.training.modes import MONITOR, Mode

VALIDATION_BATCH = 1024
# How far a validation value counts beyond the training rows' range, in standardised units. The
# square of one far value would otherwise choose the epoch.
VALIDATION_MARGIN = 5

QUIET = {
    "logger": False,
    "enable_checkpointing": False,
    "enable_model_summary": False,
    "num_sanity_val_steps": 0,
}

Epoch = dict[str, float]


@dataclass(frozen=True)
class Training:
    history: list[Epoch]
    best_loss: float | None  # None: the mode trains nothing
    converged: bool  # early stopping ended it, rather than a limit of the trainer
    trained: bool  # the weights are an epoch's, rather than naive Bayes' or a fitted start's
    device: str | None = None  # None: the mode trains nothing


def make_trainer(arguments: Mapping[str, Any], callbacks: list[Callback] | None = None) -> Trainer:
    """A single-device trainer that writes no files unless `arguments` ask for them."""
    accelerator = choose_accelerator(arguments.get("accelerator", "auto"))
    try:
        trainer = Trainer(
            **{**QUIET, **arguments, "accelerator": accelerator},
            callbacks=callbacks,
            inference_mode=False,  # the robust modes' adversary takes gradients in validation
            plugins=[LightningEnvironment()],  # a job is one process, also inside SLURM
        )
    except (TypeError, ValueError, MisconfigurationException) as error:
        raise ConfigError(f"Lightning refuses the trainer settings: {error}") from error
    check_usable(trainer.strategy.root_device)
    return trainer


def fit(
    mode: Mode,
    train: Split,
    valid: Split,
    seed: int,
    trainer_arguments: Mapping[str, Any],
    on_epoch: Callable[[Epoch], None] = lambda epoch: None,
    checkpoint: Path | None = None,
) -> Training:
    """Train `mode.model` in place, and leave it on the CPU.

    Training goes on from `checkpoint` if it exists; `on_epoch` then gets the earlier epochs too.
    """
    schedule = mode.schedule
    best = _BestWeights()
    history = _History(on_epoch)
    stopping = EarlyStopping(
        MONITOR, min_delta=schedule.min_delta, patience=schedule.stop_after, strict=False
    )
    # A last batch of one row has no variance to normalise by. Each epoch skips another row.
    normalises = any(isinstance(part, BatchNorm1d) for part in mode.model.modules())
    batches = Batches(train, schedule.batch_size, seed, skip_lone_row=normalises)
    callbacks = {"best": best, "history": history, "stopping": stopping}
    resumption = Resumption(checkpoint, {"model": mode.model, "batches": batches, **callbacks})
    trainer = make_trainer(
        resumption.remaining(trainer_arguments), [CallersSigterm(), resumption, *callbacks.values()]
    )
    if trainer_arguments.get("profiler") or trainer_arguments.get("enable_model_summary"):
        logging.getLogger("pytorch_lightning").setLevel(logging.INFO)  # `isolated` undoes it
    low, high = value_range(train.x, shared=False)
    tamed = valid.x.clip(low - VALIDATION_MARGIN, high + VALIDATION_MARGIN)
    validation = Batches(Split(tamed, valid.y), VALIDATION_BATCH)
    if trainer_arguments.get("limit_val_batches") is not None:
        validation.shuffle_once()  # the first rows of a table may all be of one class
    for loader in (batches, validation):
        loader.device = trainer.strategy.root_device
    try:
        with mode.model.vetted(batches.x, validation.x):
            if mode.by_likelihood and mode.model.fitted and best.weights is None:
                trainer.validate(mode, validation, verbose=False)  # training may only do harm
            elif mode.by_likelihood and best.weights is None:
                _try_naive_bayes(trainer, mode, batches, validation)
            trainer.fit(mode.train(), batches, validation)
    except MisconfigurationException as error:
        raise ConfigError(f"Lightning refuses the trainer settings: {error}") from error
    except SIGTERMException:
        raise SystemExit(128 + signal.SIGTERM) from None  # Lightning would exit with 0
    except SystemExit as error:
        if isinstance(error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None  # Lightning turns it into a plain exit
        raise
    if trainer.global_step != best.last_step:
        trainer.validate(mode, validation, verbose=False)  # a limit cut the last epoch short
    if best.weights is None:
        raise ConfigError("Training needs validation batches. Check the trainer's limits.")
    mode.model.load_state_dict(best.weights)
    mode.model.float().eval()
    converged = stopping.wait_count >= schedule.stop_after
    device = device_name(trainer.strategy.root_device)
    return Training(history.epochs, best.loss, converged, best.trained, device)


def _try_naive_bayes(trainer: Trainer, mode: Mode, train: Batches, validation: Batches) -> None:
    """Make it the first of the candidates. On few rows of many columns, no epoch may beat it.

    A discriminative mode that ended on it would pass a generative fit off as its own.
    """
    start = _weights(mode)
    if mode.model.become_naive_bayes(train.x, train.y):
        trainer.validate(mode, validation, verbose=False)
    mode.model.load_state_dict(start)


def _weights(mode: Mode) -> dict[str, Tensor]:
    return copy.deepcopy(mode.model.state_dict())


class _BestWeights(Callback):
    def __init__(self) -> None:
        self.loss = math.inf
        self.weights: dict[str, Tensor] | None = None
        self.trained = False
        self.last_step: int | None = None

    def state_dict(self) -> dict[str, Any]:
        return {"loss": self.loss, "weights": self.weights, "trained": self.trained}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.loss, self.weights = state_dict["loss"], state_dict["weights"]
        self.trained = state_dict["trained"]

    def on_validation_end(self, trainer: Trainer, mode: LightningModule) -> None:
        assert isinstance(mode, Mode)
        if trainer.sanity_checking:  # on a few batches only
            return
        self.last_step = trainer.global_step
        loss = float(trainer.callback_metrics[MONITOR])
        if loss < self.loss:
            self.loss, self.weights = loss, _weights(mode)
            self.trained = trainer.global_step > 0


class _History(Callback):
    def __init__(self, on_epoch: Callable[[Epoch], None]) -> None:
        self.epochs: list[Epoch] = []
        self.on_epoch = on_epoch
        self.lr = math.nan

    def state_dict(self) -> dict[str, Any]:
        return {"epochs": self.epochs}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.epochs = state_dict["epochs"]
        for epoch in self.epochs:
            self.on_epoch(epoch)

    def on_train_epoch_start(self, trainer: Trainer, mode: LightningModule) -> None:
        self.lr = trainer.optimizers[0].param_groups[0]["lr"]

    def on_train_epoch_end(self, trainer: Trainer, mode: LightningModule) -> None:
        assert isinstance(mode, Mode)
        self.epochs.append({"epoch": len(self.epochs), "lr": self.lr, **mode.mean_losses()})
        self.on_epoch(self.epochs[-1])
