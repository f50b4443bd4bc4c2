"""Interrupted training and attacks go on where they were, and end as if nothing had happened."""

import errno
import json

import numpy as np
import pytest
import torch

from pcbench.errors import PcbenchError
from pcbench.evaluation import bench, flips
from pcbench.sweep.task import Task
from pcbench.training import checkpoint
from pcbench.training.modes import Mode
from tests.support.commands import TINY, outcomes, records_in, run_cell

# Every epoch fails to improve, so the step is halved and early stopping counts.
STALLING = (
    "trainer.max_epochs=9 stopping.min_delta=1e9 stopping.stop_after=5 stopping.min_batches=1"
)


@pytest.fixture(autouse=True)
def save_every_epoch(monkeypatch):
    monkeypatch.setattr(checkpoint, "SAVING_SHARE", float("inf"))


def counting(monkeypatch, owner, name, stop_at=None, error=KeyboardInterrupt):
    """Count the calls of a function, and raise in place of one of them."""
    calls, original = [], getattr(owner, name)

    def wrapped(*arguments, **named):
        calls.append(name)
        if len(calls) == stop_at:
            raise error
        return original(*arguments, **named)

    monkeypatch.setattr(owner, name, wrapped)
    return calls


def history(folder):
    return json.loads(next(folder.rglob("training.json")).read_text())


@pytest.mark.parametrize(
    ("cell", "sizes"),
    [
        ("mode=robust", TINY),
        ("model=einet", TINY),
        ("dataset=wdbc optimizer=full_em", TINY),
        ("model=cnet mode=regularized", ""),
        ("dataset=digits model=cnn mode=baseline", ""),  # dropout draws random numbers
        ("dataset=wdbc trainer.max_steps=18", TINY),
        ("dataset=wdbc trainer.max_epochs=5", TINY),
        ("dataset=wdbc stopping.stop_after=1 trainer.min_epochs=5", TINY),
    ],
)
def test_training_resumes_from_its_last_epoch(tmp_path, monkeypatch, cell, sizes):
    sizes = f"{sizes} {STALLING}"
    run_cell(tmp_path / "plain", cell, sizes)
    epochs = counting(monkeypatch, Mode, "on_train_epoch_end", stop_at=4)
    with pytest.raises(KeyboardInterrupt):
        run_cell(tmp_path / "cut", cell, sizes)
    run_cell(tmp_path / "cut", cell, sizes)
    assert history(tmp_path / "cut") == history(tmp_path / "plain")
    assert outcomes(tmp_path / "cut") == outcomes(tmp_path / "plain")
    assert len(epochs) == len(history(tmp_path / "plain")["history"]) + 1
    assert not list((tmp_path / "cut/store/unfinished").iterdir())


def test_a_truncated_checkpoint_starts_the_training_afresh(tmp_path, monkeypatch):
    run_cell(tmp_path / "plain", STALLING)
    counting(monkeypatch, Mode, "on_validation_start", stop_at=3)
    with pytest.raises(KeyboardInterrupt):
        run_cell(tmp_path / "cut", STALLING)
    (path,) = tmp_path.rglob("checkpoint.pt")
    assert torch.load(path, weights_only=True)["done"][0] == 2
    path.write_bytes(path.read_bytes()[:-100])
    run_cell(tmp_path / "cut", STALLING)
    assert outcomes(tmp_path / "cut") == outcomes(tmp_path / "plain")


@pytest.mark.parametrize(
    "cell",
    [
        "attack=random attack.neighbours=3 h=2",
        "attack=worst_case",
        "dataset=wdbc attack=ensemble attack.samples=4 attack.hsj_steps=3",
        "dataset=wdbc attack=noise",
    ],
)
def test_an_attack_resumes_from_its_last_batch(tmp_path, monkeypatch, cell):
    monkeypatch.setattr(flips, "BATCH", 64)
    plain = counting(monkeypatch, bench, "replacing")
    run_cell(tmp_path / "plain", cell)
    batches = len(plain)
    saved = counting(monkeypatch, bench, "replacing", stop_at=4)
    with pytest.raises(KeyboardInterrupt):
        run_cell(tmp_path / "cut", cell)
    damaged = next((tmp_path / "cut/store/unfinished").glob("*/*.npz"))
    damaged.write_bytes(damaged.read_bytes()[:50])
    run_cell(tmp_path / "cut", cell)
    assert len(saved) == batches + 2  # the interrupted batch, and the damaged one
    assert outcomes(tmp_path / "cut") == outcomes(tmp_path / "plain")


@pytest.mark.parametrize(("owner", "name"), [(torch, "save"), (np, "savez_compressed")])
def test_a_full_disk_fails_the_cell_and_leaves_no_entry(tmp_path, monkeypatch, owner, name):
    cell = "attack=greedy trainer.max_epochs=1"
    counting(monkeypatch, owner, name, stop_at=1, error=OSError(errno.ENOSPC, "No space left"))
    with pytest.raises(PcbenchError, match="No space left"):
        run_cell(tmp_path, cell)
    assert records_in(tmp_path)[tmp_path]["status"] == "failed"
    assert not list(tmp_path.glob("store/results/*"))
    assert run_cell(tmp_path, cell).status == "ok"


@pytest.mark.parametrize("file", ["model.pt", "samples.npz", "outcome.json", "entry.json"])
def test_a_truncated_entry_is_not_taken_for_finished(tmp_path, monkeypatch, file):
    run_cell(tmp_path, "attack=greedy")
    before = outcomes(tmp_path)
    for path in tmp_path.rglob(file):
        path.write_bytes(path.read_bytes()[:-5])
    jobs = counting(monkeypatch, Task, "_prepare")
    record = run_cell(tmp_path, "attack=greedy")
    assert jobs
    assert outcomes(tmp_path) == before
    assert len(np.load(tmp_path / record.samples_path)["x_adv"]) == 270
