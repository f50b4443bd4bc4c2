"""`experiment=compare` on Adult, from an empty store. The targets: 10 minutes and 2 GB, on two
cores. Arguments are passed on, so `dataset=credit_g` times another table."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import machine
from benchmarks.memory import tree_mb

RUN = [sys.executable, str(Path(__file__).resolve().parents[1] / "run.py"), "experiment=compare"]


def main() -> None:
    environment = os.environ | {"WANDB_MODE": "offline", "PCBENCH_STORE": "store"}
    environment.pop("OMP_NUM_THREADS", None)  # the sweep shares out the cores itself
    command, peak, start = [*RUN, *(sys.argv[1:] or ["dataset=adult"])], 0.0, time.perf_counter()
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen(command, cwd=folder, env=environment) as sweep,
    ):
        while sweep.poll() is None:
            peak = max(peak, tree_mb(sweep.pid))
            time.sleep(1)
    assert sweep.returncode == 0
    print(f"{machine()}\n\n{time.perf_counter() - start:.0f} s, and at most {peak:.0f} MB")


if __name__ == "__main__":
    main()
