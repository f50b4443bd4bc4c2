"""What one greedy flip costs, in forward passes. The target is at most 3."""

from typing import cast

import numpy as np
import torch

from benchmarks.common import default_cell, machine, seconds, spread
from pcbench.attacks.hamming import greedy
from pcbench.circuits.circuit import Circuit

ROWS = 100
FLIPS = 3


def measure(dataset: str) -> str:
    cell, data = default_cell(f"dataset={dataset}", "model=rat")
    torch.manual_seed(0)
    model = (
        cast(Circuit, cell.model.build(cell.model.lay_out(data, seed=0), data))
        .eval()
        .requires_grad_(False)
    )
    x = torch.from_numpy(data.valid.x[:ROWS])
    tasks = {"forward": lambda: model.log_prob(x), "greedy": lambda: greedy(model, x, FLIPS)}
    times = seconds(tasks, rounds=50)
    forward, flip = times["forward"], times["greedy"] / FLIPS
    return (
        f"| {dataset} | {1e3 * np.median(forward):.1f} | {1e3 * np.median(flip):.1f} "
        f"| {spread(flip / forward)} |"
    )


def main() -> None:
    torch.set_flush_denormal(True)
    print(f"Default RAT-SPN, {ROWS} rows; {machine()}\n")
    print("| dataset | forward, ms | flip, ms | passes a flip |")
    print("|---|--:|--:|--:|")
    for dataset in ("plants", "bbc"):
        print(measure(dataset))


if __name__ == "__main__":
    main()
