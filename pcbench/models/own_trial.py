"""Try a user's model on a few rows, so that its faults show before anything is trained."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pcbench.errors import ConfigError, PcbenchError
from pcbench.models.base import Model
from pcbench.models.own import OwnClassifier

ROWS = 8
SHAKE = 3.0


def try_out(name: str, build: Callable[[], Model], x: NDArray[np.float32]) -> bool:
    """Raise ConfigError unless it gives logits, and say whether they have a gradient by x."""
    try:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            model = build()
            assert isinstance(model, OwnClassifier)
            if not any(parameter.requires_grad for parameter in model.parameters()):
                raise ConfigError(f"{name} has no parameters to train.")
            rows = model.as_rows(x[:ROWS])
            outputs = [model.train(training).logits(rows) for training in (True, False)]
            if not all(logits.isfinite().all() for logits in outputs):
                raise ConfigError(f"{name} returns NaN or infinity, before any training.")
            if not outputs[0].requires_grad:
                raise ConfigError(f"The output of {name} has no gradient by its parameters.")
            differentiable = _has_input_gradient(model, rows)
    except PcbenchError:
        raise
    except Exception as error:
        raise ConfigError(
            f"{name} fails on {len(x[:ROWS])} training rows of {x.shape[1]} features. "
            f"{type(error).__name__}: {error}"
        ) from error
    if _gives_probabilities(model, rows):
        raise ConfigError(
            f"{name} returns probabilities, and must return logits. Remove its closing softmax or "
            "sigmoid: pcbench applies a softmax on top, which would distort losses, attacks and "
            "calibration."
        )
    return differentiable


@torch.no_grad()
def _gives_probabilities(model: OwnClassifier, rows: Tensor) -> bool:
    """Large weights drive logits far apart, and probabilities only to 0 and 1. This spoils them."""
    with torch.random.fork_rng(devices=[]), suppress(Exception):  # they may be illegal weights
        torch.manual_seed(0)
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter.add_(torch.randn_like(parameter), alpha=SHAKE)
        outputs = (model.train(training).logits(rows) for training in (True, False))
        return any(own.min() > -0.01 and 0.1 < own.max() < 1.01 for own in outputs)
    return False


def _has_input_gradient(model: OwnClassifier, rows: Tensor) -> bool:
    rows = rows.clone().requires_grad_()
    try:
        torch.autograd.grad(model.logits(rows).sum(), rows)
    except RuntimeError:  # x is detached, or goes through NumPy
        return False
    return True
