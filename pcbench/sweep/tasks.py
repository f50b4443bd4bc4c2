"""What a circuit is asked to do with clean or corrupted rows: predict, or complete an image."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pcbench.circuits.circuit import Circuit
from pcbench.sweep.components.base import Outcome
from pcbench.sweep.measure import finite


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
