"""Scores of a classifier's logits, and of the likelihood as a detector."""

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score, top_k_accuracy_score
from torch import Tensor
from torch.nn import functional

from pcbench.errors import NumericalError
from pcbench.models.base import Model, Rows
from pcbench.models.density import LOWEST, observe

CALIBRATION_BINS = 15
TOP_K = (2, 3, 5)
# The attacks aim at the class or the likelihood. None of them tries to stay undetected.
DETECTION = "detection/auroc_not_evaded"


def finite(outputs: Tensor, model: Model | None = None) -> Tensor:
    """A `model` that rules rows out may give −inf."""
    ruled_out = outputs.isneginf() & getattr(model, "rules_out", False)
    if not (outputs.isfinite() | ruled_out).all():
        raise NumericalError("The model's output on a test row is not finite. Check for outliers.")
    return outputs.cpu()


def logits_of(model: Model, x: Rows) -> Tensor:
    """−inf becomes the lowest number, which every score of a classifier can take."""
    return finite(model(x), model).clamp_min(LOWEST)


def log_likelihoods(logits: Tensor, y: Tensor | None = None) -> NDArray[np.float64]:
    scores = observe(logits, y).double()
    return scores.masked_fill(scores < LOWEST / 2, -torch.inf).numpy()


def cross_entropies(logits: Tensor, y: Tensor) -> Tensor:
    """Infinite where the true class is ruled out."""
    losses = functional.cross_entropy(logits, y, reduction="none")
    return losses.masked_fill(observe(logits, y) < LOWEST / 2, torch.inf)


def accuracy(logits: Tensor, y: Tensor) -> float:
    return float((logits.argmax(1) == y).double().mean())


def classification_scores(
    prefix: str, logits: Tensor, y: Tensor, weights: Tensor | None = None
) -> dict[str, float]:
    """`weights` say how many test rows each row stands for."""
    weights = torch.ones(len(y)).double() if weights is None else weights.double()
    scores = {f"{prefix}/ece": calibration_error(logits, y, weights)}
    classes = np.arange(logits.shape[1])
    for k in (k for k in TOP_K if k < len(classes)):
        scores[f"{prefix}/top{k}_accuracy"] = float(
            top_k_accuracy_score(y, logits, k=k, sample_weight=weights.numpy(), labels=classes)
        )
    return scores


def calibration_error(logits: Tensor, y: Tensor, weights: Tensor) -> float:
    """Over bins of equal width in the top class's probability. torchmetrics takes no weights."""
    confidence, predicted = logits.double().softmax(1).max(1)
    bins = (confidence * CALIBRATION_BINS).long().clamp_max(CALIBRATION_BINS - 1)
    gaps = bins.bincount(weights * (confidence - (predicted == y).double()))
    return float(gaps.abs().sum() / weights.sum())


def detection_auroc(clean_logits: Tensor, altered_logits: Tensor) -> float:
    """The chance that an altered row has a lower log p(x) than a clean one."""
    log_prob = torch.cat([clean_logits, altered_logits]).double().logsumexp(1)
    return float(roc_auc_score(np.arange(len(log_prob)) < len(clean_logits), log_prob))
