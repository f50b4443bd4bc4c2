"""`launcher=slurm` on a real cluster without accounting. `make test-slurm` starts one."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from pcbench.errors import PcbenchError
from tests.support.commands import ROOT, TINY, outcomes, records_in, run, run_cell, start, wait_for
from tests.support.wandb_files import runs_in

SLURM = "launcher=slurm launcher.cpus=1 launcher.memory_gb=2 launcher.poll_seconds=0.3"
# Training must outlast the time that SLURM takes to stop a job twice, also on a fast machine.
EPOCHS = 300
LONG = f"{TINY} trainer.max_epochs={EPOCHS} stopping.stop_after={EPOCHS} stopping.halve_after=100"
ENDLESS = f"-m {LONG} trainer.max_epochs=99999 stopping.stop_after=99999"
# Each alone would stop the jobs, or hide them from the launcher.
IN_THE_WAY = {
    "SBATCH_PARTITION": "nowhere",
    "SBATCH_JOB_NAME": "another",
    "SBATCH_MEM_PER_CPU": "100",
    "SLURM_EXPORT_ENV": "NONE",
    "SQUEUE_PARTITION": "urgent",
    "SCANCEL_PARTITION": "urgent",
}


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    torch.set_num_threads(1)  # it is loaded already, and more threads would round otherwise
    yield
    slurm("scancel --user=root")
    wait_for(lambda: not slurm("squeue -h"))


def slurm(command):
    return subprocess.check_output(command.split(), text=True).split()


def training_job(folder, after=0):
    """The running job, once it has saved an epoch later than `after`."""
    wait_for(lambda: any(p.stat().st_mtime > after for p in folder.rglob("checkpoint.pt")), 180)
    return slurm("squeue -h -t running -p normal -o %i")[0]


def newest_checkpoint(folder):
    return next(folder.rglob("checkpoint.pt")).stat().st_mtime


def release_when_requeued(job):
    """SLURM would make it wait for another ten seconds or more."""
    wait_for(lambda: slurm(f"squeue -h -j {job} -o %T") == ["PENDING"])
    slurm(f"scontrol update JobId={job} StartTime=now")


def test_200_cells_from_inside_an_allocation_where_20_jobs_are_allowed(tmp_path):
    assert "MaxJobCount = 20 " in " ".join(slurm("scontrol show config"))
    grid = f"-m seed=0,1 attack=random h=1,2 attack.neighbours=range(1,51) attack.samples=4 {TINY}"
    allocation = ["salloc", "--mem-per-cpu=100", "srun", "env", *map("=".join, IN_THE_WAY.items())]
    command = [sys.executable, ROOT / "run.py", *f"{grid} {SLURM} wandb.mode=disabled".split()]
    done = subprocess.run([*allocation, *command], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "Ignoring SBATCH_JOB_NAME, SBATCH_MEM_PER_CPU, SBATCH_PARTITION" in done.stdout
    assert [record["status"] for record in records_in(tmp_path).values()] == ["ok"] * 200

    logs = [path.read_text() for path in tmp_path.glob("multirun/*/logs/*_log.out")]
    tasks = [len(re.findall("^Task: ", text, re.MULTILINE)) for text in logs]
    assert sum(tasks) == 2 + 200
    assert len(tasks) < 20
    scripts = [path.read_text() for path in tmp_path.glob("multirun/*/logs/*_submission.sh")]
    assert sum("--array=0-2" in text for text in scripts) >= 2  # topped up, in arrays of three
    controller = Path(os.environ["CLUSTER_FOLDER"], "slurmctld.log").read_text()
    assert "MaxJobCount limit" not in controller
    assert not list(tmp_path.rglob("tasks-*"))
    wait_for(lambda: not slurm("squeue -h"), 20)


def test_a_job_outlives_its_command_a_preemption_and_a_time_out(tmp_path):
    folder, grid = tmp_path / "cluster", f"-m {LONG} {SLURM}"
    first = start(folder, grid)
    job = training_job(folder)
    first.kill()
    slurm(f"sbatch -p urgent -c 3 -o {tmp_path}/urgent.log --wrap true")
    release_when_requeued(job)
    training_job(folder, after=newest_checkpoint(folder))
    slurm(f"scancel --signal=USR2 {job}")  # what SLURM sends before the time limit
    release_when_requeued(job)
    assert "Restarts=2" in slurm(f"scontrol show job {job}")

    done = run(folder, grid)
    assert done.returncode == 0, done.stderr
    assert "Waiting for the jobs of an earlier run" in done.stdout
    assert "1 finished and 0 to run" in done.stdout
    run_cell(tmp_path / "plain", "", LONG)
    assert outcomes(folder) == outcomes(tmp_path / "plain")
    (training,) = (own for own in runs_in(folder) if own.kind == "training")
    assert [row["epoch"] for row in training.history] == list(range(EPOCHS))


def test_a_task_that_raises_spares_the_others_of_its_job(tmp_path):
    grid = f"-m dataset=wdbc optimizer.lr=1e30,0.1 {TINY} {SLURM} launcher.array_parallelism=1"
    done = run(tmp_path, grid)
    assert done.returncode == 1
    assert "1 of 2 cells failed" in done.stderr
    (failed,) = (record for record in records_in(tmp_path).values() if record["status"] == "failed")
    assert "NumericalError" in failed["traceback"]
    assert sorted(own.exit_code for own in runs_in(tmp_path)) == [0, 0, 1, 1]
    assert len(list(tmp_path.rglob("*_log.out"))) == 1


def test_cancelling_the_jobs_fails_their_cells_and_ends_the_sweep(tmp_path):
    sweep = start(tmp_path, f"{ENDLESS} seed=0,1 {SLURM} launcher.array_parallelism=1")
    wait_for(lambda: any(tmp_path.rglob("taken/*")))
    slurm("scancel --user=root")
    assert sweep.wait(60) == 1
    begun, other = sorted(record["error"] for record in records_in(tmp_path).values())
    assert "ended as CANCELLED" in begun
    assert "cancelled before it began" in other


def test_ctrl_c_cancels_the_jobs(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        for name, value in IN_THE_WAY.items():
            patch.setenv(name, value)
        sweep = start(tmp_path, f"{ENDLESS} {SLURM} launcher.partition=short")
    wait_for(lambda: slurm("squeue -h -o %i"))
    sweep.send_signal(signal.SIGINT)
    assert sweep.wait(60) == 130
    wait_for(lambda: not slurm("squeue -h"), 30)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("launcher.partition=nowhere", "(?s)SLURM refused.*nvalid partition"),
        ("launcher.partition=short launcher.patience_minutes=0.01", "never.*PartitionTimeLimit"),
        ("launcher.setup=['false||exit']", "keep ending before they take a task.*FAILED"),
    ],
)
def test_jobs_that_cannot_run_end_in_a_clear_error(tmp_path, settings, message):
    with pytest.raises(PcbenchError, match=message):
        run_cell(tmp_path, f"{SLURM} {settings}")
    assert not slurm("squeue -h -t pending")
