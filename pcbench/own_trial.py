"""Try a user's model on a few rows, so that its faults show before anything is trained."""

from collections.abc import Callable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pcbench.errors import ConfigError, PcbenchError
from pcbench.model import Model
from pcbench.own_models import OwnClassifier

ROWS = 8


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
            trained = model.train().logits(rows)
            _check_logits(name, trained)
            if not trained.requires_grad:
                raise ConfigError(f"The output of {name} has no gradient by its parameters.")
            _check_logits(name, model.eval().logits(rows))
    except PcbenchError:
        raise
    except Exception as error:
        raise ConfigError(
            f"{name} fails on {len(x[:ROWS])} training rows of {x.shape[1]} features. "
            f"{type(error).__name__}: {error}"
        ) from error
    return _has_input_gradient(model, rows)


def _check_logits(name: str, logits: Tensor) -> None:
    if not logits.isfinite().all():
        raise ConfigError(f"{name} returns NaN or infinity, before any training.")
    shares = (logits >= 0).all() and ((logits.sum(1) - 1).abs() < 1e-4).all()
    sigmoid = logits.grad_fn is not None and logits.grad_fn.name().startswith("Sigmoid")
    if shares or sigmoid:
        closing = "sigmoid" if sigmoid else "softmax"
        raise ConfigError(
            f"{name} returns probabilities, and must return logits. Remove its closing {closing}: "
            "pcbench would apply a softmax on top, which distorts losses, attacks and calibration."
        )


def _has_input_gradient(model: OwnClassifier, rows: Tensor) -> bool:
    rows = rows.clone().requires_grad_()
    try:
        torch.autograd.grad(model.logits(rows).sum(), rows)
    except RuntimeError:  # x is detached, or goes through NumPy
        return False
    return True
