"""Keep arithmetic as exact as its type, whatever the calling program has switched on."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import deepcopy
from typing import Any, TypeVar

import torch

M = TypeVar("M", bound=torch.nn.Module)

_BACKENDS: dict[str, list[Any]] = {
    "cpu": [torch.backends.mkldnn.matmul, torch.backends.mkldnn.conv],  # type: ignore[attr-defined]
    "cuda": [torch.backends.cuda.matmul, torch.backends.cudnn.conv, torch.backends.cudnn.rnn],  # type: ignore[attr-defined]
}


def in_float64(model: M) -> M:
    """A frozen copy, for proofs. It is on the CPU if the model is on MPS, which has no float64."""
    with torch.inference_mode(False):
        copy = deepcopy(model)
        copy = copy.cpu() if next(copy.parameters()).is_mps else copy
        return copy.double().eval().requires_grad_(False)


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """No autocast, and no TF32 or bfloat16 inside products: they keep three digits of a
    log-likelihood in the hundreds."""
    with ExitStack() as stack:
        if torch.amp.is_autocast_available(device.type) and torch.is_autocast_enabled(device.type):
            stack.enter_context(torch.autocast(device.type, enabled=False))
        for backend in _BACKENDS.get(device.type, ()):
            if backend.fp32_precision not in ("none", "ieee"):
                stack.callback(setattr, backend, "fp32_precision", backend.fp32_precision)
                backend.fp32_precision = "ieee"
        yield
