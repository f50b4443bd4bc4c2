"""Work through a layer a few regions at a time, so that temporaries stay in the CPU's cache."""

from collections.abc import Iterator

import torch
from torch import Tensor

ELEMENTS_PER_THREAD = 3 * 2**17

# glibc hands memory back to the system, and faults it in again, on every pass unless it has once
# seen a larger block freed (mallopt(3), "dynamic mmap threshold"). That halves our speed.
torch.empty(31 * 2**20, dtype=torch.uint8)


def region_blocks(elements_per_region: int, *tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    """Split tensors alike along their first axis. An accelerator gets them whole."""
    if not tensors[0].is_cpu:
        return iter([tensors])
    regions = max(1, ELEMENTS_PER_THREAD // max(1, elements_per_region)) * torch.get_num_threads()
    return zip(*(tensor.split(regions) for tensor in tensors), strict=True)
