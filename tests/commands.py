"""Run pcbench as a user does, or in this process where that is enough."""

import json
import subprocess
import sys
from pathlib import Path

from hydra import compose, initialize_config_dir

from pcbench.cli import CONFIG_FOLDER
from pcbench.sweep.config import parse_job
from pcbench.sweep.job import run_job

ROOT = Path(__file__).parents[1]
TINY = "model.repetitions=2 model.leaves=3 model.sums=3 trainer.max_epochs=2"


def run(folder, arguments, script=ROOT / "run.py", python_options=()):
    command = [sys.executable, *python_options, script, *arguments.split()]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def job_for(arguments):
    with initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
        return parse_job(compose("config", arguments.split()))


def load_data(arguments):
    job = job_for(arguments)
    return job.cell.dataset.load(job.paths.data_folders())


def run_cell(folder, arguments, sizes=TINY):
    """Run one cell with its record and its store in `folder`."""
    folder.mkdir(exist_ok=True)
    job = job_for(f"{sizes} wandb.mode=disabled paths.store={folder}/store {arguments}")
    job.cell.check()
    return run_job(job, folder, group="test")


def records_in(folder):
    return {path.parent: json.loads(path.read_text()) for path in folder.rglob("result.json")}


def options(group):
    return sorted(path.stem for path in (CONFIG_FOLDER / group).glob("*.yaml"))
