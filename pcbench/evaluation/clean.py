"""The metrics of a trained model on rows that nobody has attacked."""

import numpy as np
import torch
from torch.nn import functional

from pcbench.data.dataset import Dataset
from pcbench.evaluation.scores import accuracy, classification_scores, log_likelihoods, logits_of
from pcbench.models.base import Model
from pcbench.models.density import Density


def clean_metrics(model: Model, data: Dataset) -> dict[str, float]:
    metrics: dict[str, float] = {"model/parameters": model.count_parameters()}
    logits = logits_of(model, data.test.x)
    if isinstance(model, Density):
        metrics["clean/ll"] = float(log_likelihoods(logits).mean())
    if data.test.y is not None and data.train.y is not None:
        y, commonest = torch.from_numpy(data.test.y), np.bincount(data.train.y).argmax()
        recalls = y.bincount((logits.argmax(1) == y).double()) / y.bincount()
        metrics |= {
            "clean/accuracy": accuracy(logits, y),
            "clean/balanced_accuracy": float(recalls.nanmean()),  # a class may have no test rows
            "clean/majority": float((data.test.y == commonest).mean()),
            "clean/loss": float(functional.cross_entropy(logits.double(), y)),
            "valid/accuracy": accuracy(
                logits_of(model, data.valid.x), torch.from_numpy(data.valid.y)
            ),
            **classification_scores("clean", logits, y),
        }
        if isinstance(model, Density):
            metrics["clean/joint_ll"] = float(log_likelihoods(logits, y).mean())
    return metrics
