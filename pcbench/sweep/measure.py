"""The metrics of a trained model on the test split, clean and under attack."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from pcbench.attacks.norm_bounded import stratified_sample
from pcbench.data.dataset import Dataset, Split
from pcbench.density import Density, observe
from pcbench.errors import NumericalError
from pcbench.model import Model, Rows
from pcbench.sweep.scores import classification_scores


def log_likelihoods(model: Density, x: Rows) -> NDArray[np.float64]:
    return observe(finite(model(x)), None).double().numpy()


def clean_metrics(model: Model, data: Dataset) -> dict[str, float]:
    metrics: dict[str, float] = {"model/parameters": model.count_parameters()}
    logits = finite(model(data.test.x))
    if isinstance(model, Density):
        metrics["clean/ll"] = float(observe(logits, None).double().numpy().mean())
    if data.test.y is not None and data.train.y is not None:
        y = torch.from_numpy(data.test.y)
        right = (logits.argmax(1) == y).double()
        metrics["clean/accuracy"] = float(right.mean())
        # A class without test rows has no recall.
        metrics["clean/balanced_accuracy"] = float((y.bincount(right) / y.bincount()).nanmean())
        metrics["clean/majority"] = float(
            (data.test.y == np.bincount(data.train.y).argmax()).mean()
        )
        metrics["clean/loss"] = float(functional.cross_entropy(logits.double(), y))
        metrics["valid/accuracy"] = float((predictions(model, data.valid.x) == data.valid.y).mean())
        metrics |= classification_scores("clean", logits, y)
        if isinstance(model, Density):
            metrics["clean/joint_ll"] = float(observe(logits, y).double().mean())
    return metrics


def sample_of(split: Split, size: int | None, seed: int) -> NDArray[np.int64]:
    """Labels play no part, so that models with and without classes meet the same rows."""
    return stratified_sample(np.zeros(len(split.x), dtype=np.int64), size or len(split.x), seed)


def predictions(model: Model, x: Rows) -> NDArray[np.int64]:
    return finite(model(x)).argmax(1).numpy()


def finite(outputs: Tensor) -> Tensor:
    if not outputs.isfinite().all():
        raise NumericalError("The model's output on a test row is not finite. Check for outliers.")
    return outputs.cpu()


def attacked_rows(
    test: Split, indices: NDArray[np.int64], x_adv: NDArray[np.float32]
) -> dict[str, NDArray[np.generic]]:
    labels = {} if test.y is None else {"y": test.y[indices]}
    return {"indices": indices, "x": test.x[indices], "x_adv": x_adv, **labels}
