"""`pcbench-store` shows the store, and removes only what nothing needs."""

import os
import shutil

import pytest

from pcbench.errors import PcbenchError
from pcbench.sweep import entries
from pcbench.sweep.pruning import main
from pcbench.sweep.task import Task
from tests.support.commands import run_cell


@pytest.fixture
def cell(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    store = f"paths.store={tmp_path}/multirun/store"
    return lambda name, arguments="": run_cell(tmp_path / name, f"{store} {arguments}")


def stored(folder, kind="*"):
    return {path for path in folder.glob(f"multirun/store/{kind}/*") if path.is_dir()}


def test_it_lists_first_and_what_it_keeps_needs_no_work(tmp_path, cell, capsys, monkeypatch):
    kept = {"a": "mode=robust attack=greedy samples=9", "b": "dataset=wdbc"}
    for name, arguments in kept.items():
        cell(name, arguments)
    needed = stored(tmp_path)
    cell("c", "dataset=digits")
    cell("d", "dataset=wdbc attack=noise")
    everything = stored(tmp_path)

    main([])
    assert "digits-rat-generative-seed0" in capsys.readouterr().out
    main(["--keep", *kept])
    listed = capsys.readouterr().out
    assert {path for path in everything if path.name in listed} == everything - needed
    assert stored(tmp_path) == everything

    main(["--keep", *kept, "--delete"])
    assert stored(tmp_path) == needed
    monkeypatch.setattr(Task, "run", None)
    assert all(cell(name, own).provenance["result_reused"] for name, own in kept.items())


def test_a_running_sweep_elsewhere_loses_nothing(tmp_path, cell, monkeypatch, capsys):
    cell("kept")
    ran, run = [], Task.run

    def prune_first(task):
        main(["--keep", "kept", "--delete"])
        ran.append(task.label())
        return run(task)

    monkeypatch.setattr(Task, "run", prune_first)
    cell("running", "mode=robust attack=greedy samples=9 seed=1")
    assert len(ran) == len(set(ran)) == 4
    assert "running is running or unfinished" in capsys.readouterr().out
    main(["--keep", "kept", "--delete"])
    assert len(stored(tmp_path, "models")) == 1


def test_a_draft_may_vanish_while_the_folders_are_searched(tmp_path, cell, monkeypatch):
    (tmp_path / "multirun").mkdir()
    cell("multirun/kept")
    (draft := tmp_path / "multirun/store/drafts/passing").mkdir()
    before, scandir = stored(tmp_path), os.scandir

    def too_late(path):
        if str(path).endswith(draft.name):
            draft.rmdir()
        return scandir(path)

    monkeypatch.setattr(os, "scandir", too_late)
    main(["--keep", "multirun", "--delete"])
    assert stored(tmp_path) == before - {draft}


def test_a_failed_cell_keeps_its_model_until_its_folder_goes(tmp_path, cell, monkeypatch):
    cell("kept")
    monkeypatch.setattr(entries, "make_result", None)
    with pytest.raises(PcbenchError):
        cell("failed", "seed=1")
    for models in (2, 1):
        main(["--keep", "kept", "--delete"])
        assert len(stored(tmp_path, "models")) == models
        shutil.rmtree(tmp_path / "failed", ignore_errors=True)


def test_a_record_behind_a_link_counts(tmp_path, cell):
    cell("elsewhere")
    cell("kept", "seed=1")
    (tmp_path / "kept/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "kept/circle").symlink_to(tmp_path / "kept")
    main(["--keep", "kept", "--delete"])
    assert len(stored(tmp_path, "models")) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--keep kept typo", "no result.json under typo"),
        ("--keep kept empty", "no result.json under empty"),
        ("--keep damaged", "is damaged"),
        ("--keep kept --store empty", "is not a store"),
        ("", "2"),
    ],
)
def test_in_doubt_nothing_is_deleted(tmp_path, cell, arguments, message):
    cell("kept")
    cell("damaged", "seed=1")
    (tmp_path / "damaged/result.json").write_text("{")
    (tmp_path / "empty").mkdir()
    before = stored(tmp_path)
    with pytest.raises(SystemExit, match=message):
        main([*arguments.split(), "--delete"])
    assert stored(tmp_path) == before
