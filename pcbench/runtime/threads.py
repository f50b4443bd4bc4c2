"""How the commands use the CPU's cores."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

# A smaller model's operations are so short that threads spend their time waiting for each other.
# Beside one busy process on two cores, two threads take hclt twice as long as one.
MANY_PARAMETERS = 5_000_000


def share_the_cores() -> None:
    """Call this before torch is imported. Its threads would spin while they wait for each other,
    which makes training many times slower as soon as another process takes a core."""
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@contextmanager
def threads_for(parameters: int) -> Iterator[None]:
    """One thread for a small model, unless the user or a launcher has set their number."""
    import torch

    available = torch.get_num_threads()
    if parameters < MANY_PARAMETERS and not os.environ.get("OMP_NUM_THREADS"):
        torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(available)
