"""Run pcbench as a user does, or in this process where that is enough."""

import json
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from pcbench.results.record import Record
from pcbench.sweep.hydra.compose import compose_point
from pcbench.sweep.hydra.groups import CONFIG_FOLDER
from pcbench.sweep.hydra.parse import parse_command
from pcbench.sweep.run import run_single
from tests.support.warm import run_warm

ROOT = Path(__file__).parents[2]
TINY = "model.repetitions=2 model.leaves=3 model.sums=3 trainer.max_epochs=2"
STARTED = []  # killed when their test ends


def run(folder, arguments, script=ROOT / "run.py", python_options=()):
    """Any `python_options` get a fresh interpreter."""
    if not python_options:
        return run_warm(folder, [script, *arguments.split()])
    command = [sys.executable, *python_options, script, *arguments.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def start(folder, arguments):
    folder.mkdir(exist_ok=True)
    # If the tests run in a shell's background, SIGINT is ignored, which a child would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    process = subprocess.Popen([sys.executable, ROOT / "run.py", *arguments.split()], cwd=folder)
    STARTED.append(process)
    return process


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while True:
        with suppress(FileNotFoundError):  # a running sweep may remove a folder that is being read
            if condition():
                return
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)


def command_for(arguments):
    return parse_command(
        compose_point(arguments.split() if isinstance(arguments, str) else arguments)
    )


@cache
def kinds_of(mode, attack):
    return command_for(f"mode={mode} attack={attack}").cell.kinds()


def load_data(arguments):
    job = command_for(arguments)
    return job.cell.dataset.load(job.folders)


def run_cell(folder, arguments, sizes=TINY):
    """Run one cell with its record and its store in `folder`."""
    folder.mkdir(exist_ok=True)
    job = command_for(f"{sizes} wandb.mode=disabled paths.store={folder}/store {arguments}")
    run_single(job, folder)
    return Record.read(folder / "result.json")


def records_in(folder):
    return {path.parent: json.loads(path.read_text()) for path in folder.rglob("result.json")}


def outcomes(folder):
    """All that the records say, apart from times and from what the store had."""
    passing = {"attack/seconds", "written", "model_reused", "result_reused"}
    records = records_in(folder).values()
    return sorted(
        json.dumps([r["status"], r["config"], r["warnings"]])
        + json.dumps(
            {k: v for k, v in (r["metrics"] | r["provenance"]).items() if k not in passing}
        )
        for r in records
    )


def options(group):
    return sorted(path.stem for path in (CONFIG_FOLDER / group).glob("*.yaml"))
