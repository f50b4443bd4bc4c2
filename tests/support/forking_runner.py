"""For each line `SECONDS FOLDER`, run pcbench in a fork, and kill it that long after planning.

The arguments are pcbench's. The exit status of each run is printed.
"""

import os
import signal
import sys
import threading
from pathlib import Path

import sklearn.datasets  # noqa: F401
import wandb  # noqa: F401

import pcbench.attacks.art
import pcbench.sweep.entries  # noqa: F401
from pcbench import cli
from pcbench.sweep import run as grid
from pcbench.sweep.backlog import Backlog


def run_until_killed(seconds, folder):
    class Doomed(Backlog):
        @classmethod
        def of(cls, cells):
            timer = threading.Timer(seconds, os.killpg, (0, signal.SIGKILL))
            timer.daemon = True
            timer.start()
            return Backlog.of(cells)

    os.setpgid(0, 0)
    os.dup2(2, 1)
    Path(folder).mkdir(exist_ok=True)
    os.chdir(folder)
    grid.Backlog = Doomed
    cli.main()
    sys.exit(0)


for line in sys.stdin:
    seconds, folder = line.strip().split(maxsplit=1)
    if (child := os.fork()) == 0:
        run_until_killed(float(seconds), folder)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
