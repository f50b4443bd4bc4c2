"""The modes: Lightning modules that differ only in the loss that they give a row."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.utilities.types import OptimizerLRSchedulerConfig
from torch import Tensor
from torch.nn import functional

from pcbench.attacks.threat import Bounded
from pcbench.data.dataset import Dataset
from pcbench.errors import NumericalError
from pcbench.models.base import Model
from pcbench.models.density import Density, observe
from pcbench.training.batches import Batch

TRAIN_LOSS, MONITOR = "train/loss", "valid/loss"

Adversary = Callable[[Any, Tensor, Any, Tensor | None], Tensor]
"""(model, x, budget, y) to the worst points found within that many flips, or that distance."""


@dataclass(frozen=True)
class Schedule:
    """How a mode is optimised. An epoch *improves* if its validation loss beats the best so far
    by more than `min_delta`."""

    make_optimizer: Callable[[Model, int], torch.optim.Optimizer]  # (model, batches an epoch)
    batch_size: int
    min_delta: float
    halve_after: int  # epochs in a row without improvement
    stop_after: int


class Mode(LightningModule, ABC):
    by_likelihood = False  # whether its loss is that of a density, rather than of a classifier

    def __init__(self, model: Model, schedule: Schedule) -> None:
        super().__init__()
        self.model = model
        self.schedule = schedule
        # The epoch's summed losses and rows. They stay on the device, and cost far less than
        # Lightning's logging of every step.
        self._totals: dict[str, tuple[Tensor, int]] = {}

    @abstractmethod
    def losses(self, x: Tensor, y: Tensor | None) -> Tensor:
        """The loss of each row, in nats: (n,)."""

    def confine(self, data: Dataset) -> None:
        """Keep any adversary to the threat, and within the range of the training rows."""
        for module in self.modules():
            if isinstance(module, Bounded):
                module.confine(data)

    def training_step(self, batch: Batch) -> Tensor:
        # Not the mean: a row in a short last batch must count no more than any other.
        total = self._summed_loss(TRAIN_LOSS, batch)
        prior = self.model.log_prior() / len(self.trainer.train_dataloader or ())
        return (total - prior) / self.schedule.batch_size

    def validation_step(self, batch: Batch) -> None:
        self._summed_loss(MONITOR, batch)

    def on_train_epoch_start(self) -> None:
        self._totals.clear()

    def on_validation_epoch_start(self) -> None:
        self._totals.pop(MONITOR, None)  # an epoch may have several

    def on_validation_epoch_end(self) -> None:
        for name, loss in self.mean_losses().items():
            self.log(name, loss, prog_bar=True)

    def mean_losses(self) -> dict[str, float]:
        means = {name: float(total) / rows for name, (total, rows) in self._totals.items()}
        for name, mean in means.items():
            if not math.isfinite(mean) and getattr(self.model, "rules_out", False):
                raise NumericalError(
                    "The circuit calls a row impossible, or a point that the mode's adversary "
                    "reaches, and no weights can change that. mode=given measures it as it is."
                )
            if not math.isfinite(mean):
                raise NumericalError(f"{name} became {mean}. Try a smaller optimizer.lr.")
        return means

    def configure_optimizers(self) -> OptimizerLRSchedulerConfig:
        self.trainer.fit_loop.setup_data()
        optimizer = self.schedule.make_optimizer(self.model, int(self.trainer.num_training_batches))
        scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(
            optimizer,
            factor=0.5,
            patience=self.schedule.halve_after - 1,
            threshold=self.schedule.min_delta,
            threshold_mode="abs",
        )
        return {
            "optimizer": optimizer,
            "lr_scheduler": {
                "scheduler": scheduler,
                "monitor": MONITOR,
                "strict": False,
                "frequency": self.trainer.check_val_every_n_epoch or 1,
            },
        }

    def _summed_loss(self, name: str, batch: Batch) -> Tensor:
        loss = self.losses(*batch).sum()
        total, rows = self._totals.get(name, (0.0, 0))
        self._totals[name] = total + loss.detach(), rows + len(batch[0])
        return loss


class Discriminative(Mode):
    """−log p(y | x), for circuits and neural baselines alike."""

    def __init__(self, model: Model, schedule: Schedule, label_smoothing: float = 0.0) -> None:
        super().__init__(model, schedule)
        self.label_smoothing = label_smoothing

    def losses(self, x: Tensor, y: Tensor | None) -> Tensor:
        return self.cross_entropy(self.model(x), y)

    def cross_entropy(self, logits: Tensor, y: Tensor | None) -> Tensor:
        if y is None:
            raise ValueError("Discriminative training needs labels.")
        return functional.cross_entropy(
            logits, y, reduction="none", label_smoothing=self.label_smoothing
        )


class Hybrid(Discriminative):
    """`weight` times the discriminative loss, and the rest times the generative one."""

    def __init__(
        self, model: Density, schedule: Schedule, label_smoothing: float, weight: float
    ) -> None:
        super().__init__(model, schedule, label_smoothing)
        self.weight = weight

    def losses(self, x: Tensor, y: Tensor | None) -> Tensor:
        logits = self.model(x)
        return self.weight * self.cross_entropy(logits, y) - (1 - self.weight) * observe(logits, y)


class Adversarial(Discriminative):
    """The discriminative loss at the point within the budget where the true class leads least."""

    def __init__(
        self,
        model: Model,
        schedule: Schedule,
        label_smoothing: float,
        adversary: Adversary,
        budget: float,
    ) -> None:
        super().__init__(model, schedule, label_smoothing)
        self.adversary = adversary
        self.budget = budget

    def losses(self, x: Tensor, y: Tensor | None) -> Tensor:
        return super().losses(self.adversary(self.model, x, self.budget, y), y)


class Generative(Mode):
    """−log p(x), or −log p(x, y) where there are labels."""

    model: Density
    by_likelihood = True

    def losses(self, x: Tensor, y: Tensor | None) -> Tensor:
        return -self.model.objective(x, y)


class Robust(Generative):
    """The generative loss at the worst point within the budget (the robust paper's Eq. 2)."""

    def __init__(
        self, model: Density, schedule: Schedule, adversary: Adversary, budget: float
    ) -> None:
        super().__init__(model, schedule)
        self.adversary = adversary
        self.budget = budget

    def losses(self, x: Tensor, y: Tensor | None) -> Tensor:
        return super().losses(self.adversary(self.model, x, self.budget, y), y)


class Regularized(Robust):
    """The generative loss plus λ times the robust one (Eq. 3), over 1 + λ to stay per row."""

    def __init__(
        self, model: Density, schedule: Schedule, adversary: Adversary, budget: float, lam: float
    ) -> None:
        super().__init__(model, schedule, adversary, budget)
        self.lam = lam

    def losses(self, x: Tensor, y: Tensor | None) -> Tensor:
        clean = Generative.losses(self, x, y)
        return (clean + self.lam * super().losses(x, y)) / (1 + self.lam)
