"""Timing and data for the benchmarks."""

import os
import platform
import time
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import torch
from hydra import compose, initialize_config_dir

from pcbench.cli import CONFIG_FOLDER
from pcbench.data.dataset import Dataset
from pcbench.model import Model
from pcbench.model_file import load_model
from pcbench.sweep.cell import Cell
from pcbench.sweep.config import Job, parse_job
from pcbench.sweep.identity import MODEL_FILE, model_identity
from pcbench.sweep.store import Store
from pcbench.sweep.train import train


def default_job(*overrides: str) -> tuple[Job, Dataset]:
    """The job that `python run.py OVERRIDES` would run, with its cell resolved, and its data."""
    with initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
        job = parse_job(compose("config", list(overrides)))
    data = job.cell.dataset.load(job.paths.data_folders())
    return job.model_copy(update={"cell": job.cell.resolve(data)}), data


def default_cell(*overrides: str) -> tuple[Cell, Dataset]:
    job, data = default_job(*overrides)
    return job.cell, data


def stored_model(*overrides: str) -> tuple[Model, Dataset]:
    """That cell's model from the store, where it is trained if it is not there, and its data."""
    job, data = default_job(*overrides)
    store = Store(job.paths.store_folder())
    make = partial(train, job.cell, data, store, lambda epoch: None)
    entry = store.obtain_alone("models", model_identity(job.cell, data.training_checksum), make)
    return load_model(entry.folder / MODEL_FILE), data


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
