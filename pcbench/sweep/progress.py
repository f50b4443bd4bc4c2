"""What a running job shows: training curves in W&B, and an epoch counter in a terminal."""

import logging
import warnings
from contextlib import AbstractContextManager

import torch
import wandb
from tqdm import tqdm

from pcbench.sweep.cell import Cell
from pcbench.training.fit import Epoch
from pcbench.training.modes import MONITOR


def prepare_process() -> None:
    """Process-wide settings, which belong to a job and not to the library."""
    torch.set_flush_denormal(True)  # circuits produce many, and some CPUs crawl on them
    # Lightning repeats a banner and hints about DataLoaders and loggers for every trainer.
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
        warnings.filterwarnings("ignore", module=name)


class TrainingProgress(AbstractContextManager["TrainingProgress"]):
    def __init__(self, run: wandb.Run, cell: Cell) -> None:
        self.run = run
        self.own_mode = cell.mode.name
        self.bar = tqdm(unit=" epochs", leave=False, disable=None, delay=1)

    def __call__(self, mode: str, epoch: Epoch) -> None:
        prefix = "" if mode == self.own_mode else f"{mode}/"
        self.run.log({prefix + name: value for name, value in epoch.items()})
        if MONITOR in epoch:
            self.bar.set_postfix_str(f"{mode} {MONITOR} {epoch[MONITOR]:.3f}", refresh=False)
        self.bar.update()

    def __exit__(self, *exception: object) -> None:
        self.bar.close()
