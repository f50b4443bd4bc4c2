"""One Weights & Biases run per cell. It gets settings and metrics, never rows or weights."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import wandb

from pcbench.errors import ConfigError
from pcbench.sweep.cell import Cell
from pcbench.sweep.config import Wandb


@contextmanager
def tracked(cell: Cell, settings: Wandb, folder: Path, group: str) -> Iterator[wandb.Run]:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    try:
        run = wandb.init(
            mode=settings.mode,
            project=settings.project,
            entity=settings.entity,
            group=group,
            name=cell.label(),
            dir=folder,
            config={**cell.axes(), "settings": cell.settings()},
            reinit="create_new",
            settings=wandb.Settings(
                silent=True,
                console="off",
                save_code=False,
                disable_git=True,
                x_disable_meta=True,
                x_disable_stats=True,
                x_save_requirements=False,
            ),
        )
    except wandb.Error as error:
        raise ConfigError(
            f"Weights & Biases could not start a run ({error}). "
            "Run `wandb login`, or set wandb.mode=offline."
        ) from error
    exit_code = 1
    try:
        yield run
        exit_code = 0
    finally:
        run.finish(exit_code)  # else the next cell of this process would join this run
