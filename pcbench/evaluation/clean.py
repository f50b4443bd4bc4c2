"""The metrics of a trained model on rows that nobody has attacked."""

import numpy as np
import torch
from torch import Tensor

from pcbench.data.dataset import Dataset, Split
from pcbench.evaluation.scores import (
    accuracy,
    classification_scores,
    cross_entropies,
    log_likelihoods,
    logits_of,
)
from pcbench.models.base import Model
from pcbench.models.density import Density


def clean_metrics(model: Model, data: Dataset) -> dict[str, float]:
    metrics: dict[str, float] = {"model/parameters": model.count_parameters()}
    logits, on_valid = (logits_of(model, split.x) for split in (data.test, data.valid))
    metrics |= _twinned("clean", model, logits, data.test, data.train)
    metrics |= _twinned("valid", model, on_valid, data.valid, data.train)
    if data.test.y is not None:
        y = torch.from_numpy(data.test.y)
        metrics |= {
            "clean/loss": float(cross_entropies(logits.double(), y).mean()),
            **classification_scores("clean", logits, y),
        }
        if isinstance(model, Density):
            metrics["clean/joint_ll"] = float(log_likelihoods(logits, y).mean())
    return metrics


def _twinned(
    prefix: str, model: Model, logits: Tensor, split: Split, train: Split
) -> dict[str, float]:
    """Those that both the test rows and the validation rows get."""
    metrics = {"ll": float(log_likelihoods(logits).mean())} if isinstance(model, Density) else {}
    if split.y is not None and train.y is not None:
        y = torch.from_numpy(split.y)
        recalls = y.bincount((logits.argmax(1) == y).double()) / y.bincount()
        metrics |= {
            "accuracy": accuracy(logits, y),
            "balanced_accuracy": float(recalls.nanmean()),  # a class may have no rows here
            "majority": float((split.y == np.bincount(train.y).argmax()).mean()),
        }
    return {f"{prefix}/{name}": value for name, value in metrics.items()}
