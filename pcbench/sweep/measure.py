"""The metrics of a trained model on the test split, clean and under attack."""

import math
import time

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pcbench.attacks.norm_bounded import Search, run_verified, stratified_sample
from pcbench.circuits.circuit import Circuit
from pcbench.data.dataset import Dataset, Split
from pcbench.errors import NumericalError
from pcbench.model import Model, Rows
from pcbench.sweep.components.base import Outcome


def mean_log_likelihood(model: Circuit, x: Rows) -> float:
    return float(finite(model.log_prob(x)).double().mean())


def clean_metrics(model: Model, test: Split) -> dict[str, float]:
    metrics: dict[str, float] = {"model/parameters": model.count_parameters()}
    if isinstance(model, Circuit):
        metrics["clean/ll"] = mean_log_likelihood(model, test.x)
    if test.y is not None:
        metrics["clean/accuracy"] = float(_correct(model, test).mean())
    return metrics


def sample_of(split: Split, size: int | None, seed: int) -> NDArray[np.int64]:
    """Labels play no part, so that models with and without classes meet the same rows."""
    return stratified_sample(np.zeros(len(split.x), dtype=np.int64), size or len(split.x), seed)


def accuracy_under_attack(
    model: Model, data: Dataset, search: Search, norm: float, samples: int, seed: int
) -> Outcome:
    test = data.test
    assert test.y is not None
    correct = _correct(model, test)
    (candidates,) = np.nonzero(correct)
    indices = candidates[stratified_sample(test.y[candidates], samples, seed)]
    x, y, bounds = map(torch.from_numpy, (test.x[indices], test.y[indices], data.bounds))
    start = time.perf_counter()
    verified = run_verified(search, model, x, y, bounds, norm)
    metrics = {
        "attack/seconds": time.perf_counter() - start,
        "attack/samples": len(indices),
        "attacked/accuracy": 0.0,
    }
    distance = verified.distance.double().numpy()
    saved = {**attacked_rows(test, indices, verified.x_adv.numpy()), "distance": distance}
    if len(indices) == 0:
        return Outcome(metrics, saved, ["No test row is classified correctly; none was attacked."])

    fooled = np.isfinite(distance)
    vanished = int(verified.vanished.sum())
    metrics |= {
        # Over the whole split, like clean/accuracy: a row that was wrong to begin with stays so.
        "attacked/accuracy": float(correct.mean() * (1 - fooled.mean())),
        "attack/success_rate": float(fooled.mean()),
        "attack/queries": verified.queries / len(indices),
        "attack/vanished_gradients": vanished / len(indices),
        "distance/mean": float(distance[fooled].mean()) if fooled.any() else math.inf,
        "distance/median": float(np.median(distance)),
    }
    warning = (
        f"The gradient vanishes on {vanished} of {len(indices)} attacked rows, "
        "so a gradient attack overstates this model's robustness."
    )
    return Outcome(metrics, saved, [warning] if vanished else [])


def _correct(model: Model, split: Split) -> NDArray[np.bool_]:
    return np.asarray(finite(model(split.x)).argmax(1).numpy() == split.y)


def finite(outputs: Tensor) -> Tensor:
    if not outputs.isfinite().all():
        raise NumericalError("The model's output on a test row is not finite. Check for outliers.")
    return outputs.cpu()


def attacked_rows(
    test: Split, indices: NDArray[np.int64], x_adv: NDArray[np.float32]
) -> dict[str, NDArray[np.generic]]:
    labels = {} if test.y is None else {"y": test.y[indices]}
    return {"indices": indices, "x": test.x[indices], "x_adv": x_adv, **labels}
