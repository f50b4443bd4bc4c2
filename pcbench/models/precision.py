"""Keep float32 arithmetic exact to float32, whatever the calling program has switched on."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

_BACKENDS: dict[str, list[Any]] = {
    "cpu": [torch.backends.mkldnn.matmul, torch.backends.mkldnn.conv],  # type: ignore[attr-defined]
    "cuda": [torch.backends.cuda.matmul, torch.backends.cudnn.conv],  # type: ignore[attr-defined]
}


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
