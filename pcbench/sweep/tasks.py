"""What a model is asked to do with clean or flipped rows: predict, classify or complete them."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pcbench.attacks.hamming import mislead
from pcbench.circuits.circuit import Circuit
from pcbench.data.dataset import Split
from pcbench.density import Density
from pcbench.sweep.bench import Bench
from pcbench.sweep.components.base import Outcome
from pcbench.sweep.measure import finite
from pcbench.sweep.scores import DETECTION, classification_scores, detection_auroc

BATCH = 1024


def query_mask(variables: int, percentage: int, seed: int) -> Tensor:
    """The query variables. They depend on nothing else, so every model gets the same ones."""
    ranks = np.random.RandomState(seed).permutation(variables)
    return torch.from_numpy(ranks < max(1, round(variables * percentage / 100)))


def prediction(
    model: Circuit, points: Tensor, percentages: Sequence[int], seed: int, name: str
) -> Outcome:
    metrics, masks = {}, {}
    for percentage in percentages:
        query = query_mask(model.variables, percentage, seed)
        scores = finite(model.conditional_log_prob(points, query))
        metrics[f"{name}/cll_{percentage}"] = float(scores.double().mean())
        masks[f"query_{percentage}"] = query.numpy()
    return Outcome(metrics, masks)


def classification(
    model: Density, test: Split, rows: NDArray[np.int64], h: int, bench: Bench
) -> Outcome:
    """Accuracy on these rows, when an attacker who aims at the class may flip h bits of each."""
    labels = torch.from_numpy(test.y)

    def search(batch: NDArray[np.int64]) -> dict[str, NDArray[np.float32]]:
        found = mislead(model, model.as_rows(test.x[batch]), h, labels[batch].to(model.device))
        return {"x_misleading": found.cpu().numpy()}

    samples = bench.in_batches("misleading", rows, BATCH, search)
    y = labels[rows]
    clean, attacked = finite(model(test.x[rows])), finite(model(samples["x_misleading"]))
    was_right, is_right = clean.argmax(1) == y, attacked.argmax(1) == y
    metrics = classification_scores("attacked", attacked, y) | {
        "attack/clean_accuracy": float(was_right.double().mean()),
        "attacked/accuracy": float(is_right.double().mean()),
    }
    if (fooled := was_right & ~is_right).any():
        metrics[DETECTION] = detection_auroc(clean[fooled], attacked[fooled])
    return Outcome(metrics, samples)


def completion(
    model: Circuit, originals: Tensor, points: Tensor, shape: tuple[int, int], name: str
) -> Outcome:
    """Hide half of each image in `points`, and compare its completion with the original."""
    row, column = np.indices(shape)
    metrics, samples = {}, {}
    for half, pixels in (("top", row < shape[0] // 2), ("left", column < shape[1] // 2)):
        hidden = torch.from_numpy(pixels.ravel()).to(points.device)
        completed = finite(model.complete(points.masked_fill(hidden, torch.nan)))
        wrong = (completed != originals.cpu())[:, hidden.cpu()]
        metrics[f"{name}/pixel_error_{half}"] = float(wrong.double().mean())
        samples[f"hidden_{half}"] = pixels
        samples[f"{name}_completed_{half}"] = completed.numpy().astype(np.uint8)
    return Outcome(metrics, samples)
