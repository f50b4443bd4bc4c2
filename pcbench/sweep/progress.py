"""A running job's process, and its epoch counter in a terminal."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from tqdm import tqdm

from pcbench.training.fit import Epoch
from pcbench.training.modes import MONITOR


def prepare_process() -> None:
    """Process-wide settings, which belong to a job and not to the library."""
    torch.set_flush_denormal(True)  # circuits produce many, and some CPUs crawl on them
    # Lightning repeats a banner and hints about DataLoaders and loggers for every trainer.
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
        warnings.filterwarnings("ignore", module=name)


@contextmanager
def epoch_counter(log: Callable[[Epoch], None]) -> Iterator[Callable[[Epoch], None]]:
    def count(epoch: Epoch) -> None:
        log(epoch)
        if MONITOR in epoch:
            bar.set_postfix_str(f"{MONITOR} {epoch[MONITOR]:.3f}", refresh=False)
        bar.update()

    with tqdm(unit=" epochs", leave=False, disable=None, delay=1) as bar:
        yield count
