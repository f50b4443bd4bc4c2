"""`launcher=slurm` on a real cluster without accounting. `make test-slurm` starts one."""

import os
import signal
import subprocess

import pytest

from tests.support.commands import TINY, outcomes, records_in, run, start, wait_for
from tests.support.wandb_files import runs_in

SLURM = "launcher=slurm launcher.cpus=1 launcher.memory_gb=2 launcher.poll_seconds=0.5"
LONG = f"-m {TINY} trainer.max_epochs=200 stopping.stop_after=200 stopping.halve_after=20"
ENDLESS = f"{LONG} trainer.max_epochs=99999 stopping.stop_after=99999"


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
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


def test_arrays_are_split_outlive_their_command_and_report_a_job_that_raised(tmp_path):
    grid = f"-m dataset=wdbc optimizer.lr=1e30,0.1 attack=fgm norm=l2,linf {TINY} {SLURM}"
    first = start(tmp_path, grid)
    wait_for(lambda: len(slurm("squeue -h -r -o %i")) == 2 + 4)
    assert len(set(slurm("squeue -h -o %F"))) == 1 + 2  # the cluster's arrays hold three jobs
    os.kill(first.pid, signal.SIGKILL)
    first.wait()

    done = run(tmp_path, grid)
    assert "Waiting for the jobs of an earlier run" in done.stdout
    assert "4 cells, 2 finished and 2 to run; 1 model to train" in done.stdout
    assert done.returncode == 1
    assert "2 of 4 cells failed" in done.stderr
    failed = [record for record in records_in(tmp_path).values() if record["status"] == "failed"]
    assert ["NumericalError" in record["traceback"] for record in failed] == [True, True]
    assert sorted(own.exit_code for own in runs_in(tmp_path)) == [0, 0, 0, 1, 1, 1]


def test_training_resumes_after_a_preemption_and_a_time_out(tmp_path):
    folder = tmp_path / "cluster"
    sweep = start(folder, f"{LONG} {SLURM}")
    job = training_job(folder)
    slurm(f"sbatch -p urgent -c 2 -o {tmp_path}/urgent.log --wrap true")
    release_when_requeued(job)
    training_job(folder, after=newest_checkpoint(folder))
    slurm(f"scancel --signal=USR2 {job}")  # what SLURM sends before the time limit
    release_when_requeued(job)
    assert run(tmp_path, f"{LONG} hydra.sweep.dir=plain").returncode == 0
    assert sweep.wait(300) == 0
    assert "Restarts=2" in slurm(f"scontrol show job {job}")
    assert outcomes(folder) == outcomes(tmp_path / "plain")
    (training,) = (own for own in runs_in(folder) if own.kind == "training")
    assert [row["epoch"] for row in training.history] == list(range(200))


def test_a_cancelled_job_fails_its_cell_and_the_sweep_ends(tmp_path):
    sweep = start(tmp_path, f"{ENDLESS} {SLURM}")
    training_job(tmp_path)
    slurm("scancel --user=root")
    assert sweep.wait(60) == 1
    (record,) = records_in(tmp_path).values()
    assert "ended as CANCELLED" in record["error"]


def test_ctrl_c_cancels_the_jobs(tmp_path):
    sweep = start(tmp_path, f"{ENDLESS} {SLURM}")
    wait_for(lambda: len(slurm("squeue -h -o %i")) == 2)
    sweep.send_signal(signal.SIGINT)
    assert sweep.wait(60) == 130
    wait_for(lambda: not slurm("squeue -h"), 30)


def test_a_refused_submission_is_a_clear_error(tmp_path):
    done = run(tmp_path, f"-m {SLURM} launcher.partition=nowhere")
    assert done.returncode == 1
    assert "invalid partition" in done.stderr.lower()
    assert "Traceback" not in done.stderr
