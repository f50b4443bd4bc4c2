"""Whole commands beside busy processes on all cores but one: the default threads against one.

The target: at most 1.25 times one thread's time.
"""

import os
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from tempfile import TemporaryDirectory
from timeit import timeit

import numpy as np

from benchmarks.common import spread

ROUNDS = 3
CELLS = (
    "dataset=segment attack=min_norm samples=50",
    "dataset=dna model=hclt mode=robust",
    "dataset=mnist model=conv_large trainer.max_steps=10 trainer.limit_val_batches=1",
)


def run(cell: str, threads: dict[str, str]) -> None:
    environment = {key: own for key, own in os.environ.items() if not key.startswith("OMP_")}
    with TemporaryDirectory() as folder:
        places = f"paths.store={folder}", f"hydra.run.dir={folder}", "wandb.mode=disabled"
        command = [sys.executable, "run.py", *cell.split(), *places]
        subprocess.run(command, env=environment | threads, check=True, capture_output=True)


def main() -> None:
    print("| cell | one thread, s | default over one thread |\n|---|--:|--:|")
    with ExitStack() as stack:
        for _ in range(len(os.sched_getaffinity(0)) - 1):
            busy = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
            stack.callback(busy.kill)
        for cell in CELLS:
            commands = [partial(run, cell, threads) for threads in ({"OMP_NUM_THREADS": "1"}, {})]
            one, default = np.transpose(
                [[timeit(command, number=1) for command in commands] for _ in range(ROUNDS)]
            )
            print(f"| `{cell}` | {spread(one)} | {spread(default / one)} |", flush=True)


if __name__ == "__main__":
    main()
