"""Timing and data for the benchmarks."""

import os
import platform
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import torch

from pcbench.data.dataset import Dataset
from pcbench.models.base import Model
from pcbench.models.stored import load_model
from pcbench.sweep.cell import Cell
from pcbench.sweep.entries import make_model
from pcbench.sweep.hydra.compose import compose_point
from pcbench.sweep.hydra.parse import parse_command
from pcbench.sweep.plan import plan
from pcbench.sweep.store import MODEL_FILE


def default_cell(*overrides: str) -> tuple[Cell, Dataset]:
    """The cell that `python run.py OVERRIDES` would run, resolved, and its data."""
    command = parse_command(compose_point(overrides))
    data = command.cell.dataset.load(command.folders)
    data = data if command.cell.uses_labels else data.unlabelled()
    return command.cell.resolve(data), data


def stored_model(*overrides: str) -> tuple[Model, Dataset]:
    """That cell's model from the store, where it is trained if it is not there, and its data."""
    command = parse_command(compose_point([*overrides, "wandb.mode=disabled"]))
    (planned,) = plan([command], Path(), "benchmarks", lambda cell: Path()).cells
    make = partial(make_model, planned, planned.data())
    entry = planned.store.obtain_alone("models", planned.keys.model, make)
    return load_model(entry.folder / MODEL_FILE), planned.data()


def seconds(tasks: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, np.ndarray]:
    """Time the tasks in turn, so that a drifting clock speed affects them alike.

    Each timed call follows an untimed one, which warms the caches for it.
    """
    times: dict[str, list[float]] = {name: [] for name in tasks}
    for _ in range(rounds):
        for name, task in tasks.items():
            task()
            start = time.perf_counter()
            task()
            times[name].append(time.perf_counter() - start)
    return {name: np.array(values) for name, values in times.items()}


def spread(values: np.ndarray) -> str:
    """The median and the quartiles, to three digits."""
    low, middle, high = np.percentile(values, [25, 50, 75])
    digits = 2 if middle < 10 else 1 if middle < 100 else 0
    quartiles = f" ({low:,.{digits}f}–{high:,.{digits}f})" if len(values) > 1 else ""
    return f"{middle:,.{digits}f}{quartiles}"


def machine() -> str:
    return (
        f"{platform.machine()}, {os.cpu_count()} cores, "
        f"torch {torch.__version__}, threads: {torch.get_num_threads()}"
    )
