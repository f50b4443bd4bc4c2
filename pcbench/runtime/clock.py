"""Time work on a device."""

import time

import torch


def clock(device: torch.device) -> float:
    """In seconds, once the device has done what it was given: a call on a GPU only queues work."""
    if device.type in ("cuda", "mps"):
        torch.accelerator.synchronize(device)
    return time.perf_counter()
