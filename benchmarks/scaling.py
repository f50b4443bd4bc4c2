"""How time and memory grow with the data, and how soon the command line answers."""

import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np
import torch
from torch import Tensor
from torch.profiler import profile

import pcbench
from benchmarks.common import default_cell, machine, seconds, spread
from pcbench.attacks.hamming import greedy
from pcbench.circuits.circuit import Circuit
from pcbench.data.dataset import Split, binary_dataset

VARIABLES = 100
Task = Callable[[Circuit, Tensor], object]


def training_pass(model: Circuit, x: Tensor) -> None:
    model.requires_grad_().train()
    for batch in x.split(128):
        model.log_prob(batch).sum().backward()
    model.requires_grad_(False).eval()


TASKS: dict[str, Task] = {
    "training": training_pass,
    "evaluation": lambda model, x: model.log_prob(x),
    "greedy": lambda model, x: greedy(model, x, 3),
    "worst_case": lambda model, x: pcbench.worst_case(model, x, 3, steps=1, branchings=0),
}


def circuit_and_rows(name: str, variables: int) -> tuple[Circuit, Tensor]:
    """On the first columns of bbc. `cnet` prunes every cut there, so its size is comparable."""
    cell, data = default_cell("dataset=bbc", f"model={name}")
    splits = (data.train, data.valid, data.test)
    data = binary_dataset(*(Split(split.x[:, :variables].copy()) for split in splits))
    circuit = cast(Circuit, cell.model.build(cell.model.lay_out(data, seed=0), data))
    return circuit.eval().requires_grad_(False), torch.from_numpy(data.train.x).repeat(7, 1)


def working_mb(work: Callable[[], object]) -> float:
    """The most that torch holds at once, the result included."""
    with profile(profile_memory=True) as profiler:
        work()
    events = profiler.profiler.kineto_results.events()
    allocations = sorted((e.start_ns(), e.nbytes()) for e in events if e.name() == "[memory]")
    return float(np.cumsum([size for _, size in allocations]).max() / 1e6)


def measure(name: str) -> None:
    narrow, x = circuit_and_rows(name, VARIABLES)
    wide, wide_x = circuit_and_rows(name, 10 * VARIABLES)
    rows = narrow.chunk
    for label, task in TASKS.items():
        cases = {
            "base": partial(task, narrow, x[:rows]),
            "rows": partial(task, narrow, x[: 10 * rows]),
            "variables": partial(task, wide, wide_x[:rows]),
        }
        times = seconds(cases, rounds=5)
        growth = (spread(times[case] / times["base"]) for case in ("rows", "variables"))
        memory = (f"{working_mb(cases[case]):.0f}" for case in ("base", "rows"))
        print("|", " | ".join([name, label, *growth, " → ".join(memory)]), "|", flush=True)


def main() -> None:
    os.environ["KINETO_LOG_LEVEL"] = "6"  # or the profiler announces each start and stop
    torch.set_flush_denormal(True)
    print(f"From {VARIABLES} variables and one chunk of rows; {machine()}\n")
    print("| model | task | time, 10× rows | time, 10× variables | MB, 1× → 10× rows |")
    print("|---|---|--:|--:|--:|")
    for name in ("rat", "hclt", "cnet"):
        measure(name)
    commands = {
        arguments: partial(
            subprocess.run, [sys.executable, "run.py", *arguments.split()], capture_output=True
        )
        for arguments in ("--help", "h=-1", "-m model=rat,cnet mode=robustt")
    }
    print()
    for arguments, times in seconds(commands, rounds=5).items():
        print(f"python run.py {arguments}: {spread(times)} s")


if __name__ == "__main__":
    main()
