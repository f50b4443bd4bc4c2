"""Sweeps that are killed, interrupted or run side by side, as real processes."""

import json
import os
import random
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pytest

from pcbench.sweep.launchers.parallel import own_gpu
from pcbench.sweep.wandb.state import STATE_FILE, State
from tests.support.commands import ROOT, TINY, outcomes, records_in, run, start, wait_for
from tests.support.wandb_files import runs_in

KILLS = int(os.environ.get("KILLS", 20))  # half under each launcher; `make test-kills` sets 200
SLOW = f"{TINY} trainer.max_epochs=60 stopping.stop_after=60 stopping.halve_after=10"
ENDLESS = f"{TINY} trainer.max_epochs=99999 stopping.stop_after=99999"


def children(process):
    return list(
        map(int, Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split())
    )


def workers(process):
    return [
        p for p in children(process) if b"spawn_main" in Path(f"/proc/{p}/cmdline").read_bytes()
    ]


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    """The folder of an undisturbed sweep, and a function that runs the same sweep again."""
    plain = tmp_path_factory.mktemp("plain")
    grid = (
        "-m dataset=wdbc,binary_digits mode=generative,discriminative,robust "
        "attack=random,hsj,noise "
        f"attack.samples=4 {TINY} trainer.max_epochs=6 +scale.attack_steps=4"
    )
    command = [sys.executable, ROOT / "tests/support/forking_runner.py", plain, *grid.split()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=os.environ | {"OMP_NUM_THREADS": "1"}, **pipes) as process:

        def sweep(folder, *details):
            print(json.dumps([str(folder), *details]), file=process.stdin, flush=True)
            return int(process.stdout.readline())

        yield plain, sweep
        process.stdin.close()


def tracked(folder):
    return sorted((o.kind, o.name, o.exit_code, len(o.history)) for o in runs_in(folder))


@pytest.mark.parametrize(
    ("launcher", "victims"),
    [
        ("launcher=local", ["all"]),
        ("launcher=parallel launcher.workers=2", ["all", "command", "worker"]),
    ],
    ids=["local", "parallel"],
)
def test_a_sweep_killed_again_and_again_ends_like_an_undisturbed_one(
    runner, tmp_path, launcher, victims
):
    plain, sweep = runner
    overrides = [*launcher.split(), "hydra.sweep.dir=cut"]
    draw, kills, sweeps = random.Random(0), Counter(), 0
    while kills.total() < KILLS // 2:
        victim = draw.choice(victims)
        moment = draw.randrange(3), draw.uniform(0, 0.3)
        status = sweep(tmp_path / str(sweeps), *moment, victim, overrides)
        assert status in (0, -signal.SIGKILL) or (status, victim) == (1, "worker")
        kills[victim] += status != 0
        sweeps += status == 0
    assert sweep(tmp_path / str(sweeps), -1, 0, "all", overrides) == 0
    print(f"{dict(kills)} kills in {sweeps + 1} sweeps")

    expected = outcomes(plain)
    assert len(expected) == 6 + 3
    for folder in tmp_path.iterdir():
        assert outcomes(folder) == expected
        assert tracked(folder) == tracked(plain)
        assert {State.read(path).stage for path in folder.rglob(STATE_FILE)} == {"on_disk"}


@pytest.mark.parametrize(("sign", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_during_training_ends_the_sweep_with_its_status(tmp_path, sign, status):
    sweep = start(tmp_path, f"-m seed=0,1 {ENDLESS}")
    wait_for(lambda: any(tmp_path.rglob("checkpoint.pt")))
    sweep.send_signal(sign)
    assert sweep.wait(60) == status
    assert not records_in(tmp_path)
    assert [own.exit_code for own in runs_in(tmp_path)] == [1]


def test_a_killed_worker_loses_its_own_job_alone(tmp_path):
    grid = f"-m seed=0,1,2 {SLOW} launcher=parallel launcher.workers=2"
    sweep = start(tmp_path, grid)
    wait_for(lambda: len(list(tmp_path.rglob("checkpoint.pt"))) == 2)
    os.kill(workers(sweep)[0], signal.SIGKILL)
    assert sweep.wait(180) == 1
    errors = sorted(str(record["error"])[:32] for record in records_in(tmp_path).values())
    assert errors == ["Its worker was killed by SIGKILL", "None", "None"]

    again = run(tmp_path, grid.replace("launcher=parallel launcher.workers=2", ""))
    assert "3 cells, 2 finished and 1 to run; 1 model to train" in again.stdout
    assert [record["status"] for record in records_in(tmp_path).values()] == ["ok"] * 3


def test_workers_share_the_cores_and_end_with_the_sweep(tmp_path, monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS")
    sweep = start(tmp_path, f"-m {ENDLESS} launcher=parallel launcher.workers={os.cpu_count()}")
    wait_for(lambda: any(tmp_path.rglob("checkpoint.pt")))
    (worker,) = workers(sweep)
    # Its W&B service has inherited the worker's environment.
    (service,) = Path(f"/proc/{worker}/task/{worker}/children").read_text().split()
    assert b"OMP_NUM_THREADS=1\0" in Path(f"/proc/{service}/environ").read_bytes()
    sweep.kill()
    sweep.wait()

    def gone():
        with suppress(OSError):
            return not Path(f"/proc/{worker}/cmdline").read_bytes()
        return True

    wait_for(gone, 20)


def test_gpus_are_dealt_out_among_the_workers(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "4,6")
    assert [own_gpu(slot, 2)["CUDA_VISIBLE_DEVICES"] for slot in range(3)] == ["4", "6", "4"]
    assert own_gpu(1, 1) == own_gpu(1, 0) == {}


def test_two_sweeps_on_one_store_train_each_model_once(tmp_path):
    grids = (f"-m seed=0,1 attack={attack} {SLOW}" for attack in ("greedy,none", "greedy"))
    sweeps = [start(tmp_path, grid) for grid in grids]
    assert [sweep.wait(180) for sweep in sweeps] == [0, 0]
    assert len(records_in(tmp_path)) == 4 + 2
    assert [own.kind for own in runs_in(tmp_path)].count("training") == 2
