"""What Lightning adds to an epoch, and what robust training costs."""

import time
from collections.abc import Callable
from typing import cast

import numpy as np
import torch
from torch import Tensor

from benchmarks.common import default_cell, machine, spread
from pcbench.circuits.circuit import Circuit
from pcbench.data.dataset import Dataset
from pcbench.models.density import Density
from pcbench.training.batches import Batches
from pcbench.training.fit import VALIDATION_BATCH, fit
from pcbench.training.isolation import isolated
from pcbench.training.modes import Mode, Schedule

H = 3
ROUNDS = 3
NEVER = 1000  # epochs of patience
TRAINER = {
    "max_epochs": 2,
    "accelerator": "cpu",
    "deterministic": "warn",
    "enable_progress_bar": False,
}


def build(dataset: str, mode: str) -> tuple[Mode, Dataset]:
    cell, data = default_cell(f"dataset={dataset}", "model=rat", f"mode={mode}", f"h={H}")
    torch.manual_seed(0)
    model = cell.model.build(cell.model.lay_out(data, seed=0), data)
    schedule = Schedule(cell.optimizer.build, cell.optimizer.batch_size, 0, NEVER, NEVER)
    return cell.mode.build(model, schedule), data


def lightning_epoch(mode: Mode, data: Dataset) -> float:
    """From the end of one epoch to the end of the next, so with validation and callbacks."""
    ends: list[float] = []
    fit(mode, data.train, data.valid, 0, TRAINER, lambda _: ends.append(time.perf_counter()))
    return ends[1] - ends[0]


def bare_epoch(mode: Mode, data: Dataset) -> float:
    """The same training and validation steps, on batches that lie ready."""
    train = list(Batches(data.train, mode.schedule.batch_size, seed=0))
    valid = list(Batches(data.valid, VALIDATION_BATCH))
    optimizer = mode.schedule.make_optimizer(mode.train().model, len(train))
    start = time.perf_counter()
    for batch in train:
        optimizer.zero_grad()
        mode.losses(*batch).mean().backward()
        optimizer.step()
    with torch.no_grad():
        for batch in valid:
            mode.eval().losses(*batch)
    return time.perf_counter() - start


def one_by_one(model: Circuit, x: Tensor) -> None:
    for bit in range(model.variables):
        neighbours = x.clone()
        neighbours[:, bit] = 1 - x[:, bit]
        model.log_prob(neighbours)


def all_stacked(model: Circuit, x: Tensor) -> None:
    Density._flip_log_ratios(model, x, None)


@torch.no_grad()
def paper_search(mode: Mode, data: Dataset, score: Callable[[Circuit, Tensor], object]) -> float:
    """An epoch's searches, scaled up from one flip of one batch: in full they take minutes."""
    x = torch.from_numpy(data.train.x[: mode.schedule.batch_size])
    start = time.perf_counter()
    score(cast(Circuit, mode.model.eval()), x)
    return (time.perf_counter() - start) * H * (len(data.train.x) + len(data.valid.x)) / len(x)


def measure(dataset: str) -> str:
    (generative, data), (robust, _) = build(dataset, "generative"), build(dataset, "robust")
    bare, plain, hard, single, stacked = np.transpose(
        [
            (
                bare_epoch(generative, data),
                lightning_epoch(generative, data),
                lightning_epoch(robust, data),
                paper_search(robust, data, one_by_one),
                paper_search(robust, data, all_stacked),
            )
            for _ in range(ROUNDS)
        ]
    )
    columns = (plain, plain / bare, hard / plain, (plain + single) / hard, (plain + stacked) / hard)
    return f"| {dataset} | " + " | ".join(map(spread, columns)) + " |"


@isolated()
def main() -> None:
    print(f"Default rat, h={H}: medians (quartiles) of {ROUNDS} rounds; {machine()}\n")
    print(
        "| dataset | generative epoch, s | over its bare steps | robust over generative "
        "| paper's search over ours | the same, neighbours stacked |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    for dataset in ("plants", "dna", "bbc"):
        print(measure(dataset), flush=True)


if __name__ == "__main__":
    main()
