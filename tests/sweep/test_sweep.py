"""Whole sweeps, through `python run.py`."""

import itertools
import shutil

import numpy as np
import pytest

import pcbench
from pcbench.report.cli import main as report
from tests.support.commands import ROOT, TINY, records_in, run
from tests.support.wandb_files import runs_in

HAMMING = f"-m model=rat,einet mode=generative,robust,regularized attack=greedy,random h=1,3 {TINY}"
CLASSIFIERS = (
    f"-m dataset=wdbc mode=baseline,discriminative,generative attack=fgm norm=l2,linf {TINY}"
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweeps")
    for arguments in (HAMMING, CLASSIFIERS):
        done = run(folder, arguments)
        assert done.returncode == 0, done.stderr
        assert "Success rate" not in done.stdout + done.stderr  # ART's own, which is unverified
    return folder


@pytest.fixture(scope="module")
def records(folder):
    return records_in(folder)


def test_every_cell_has_one_record(records):
    cells = [tuple(record["cell"].values()) for record in records.values()]
    hamming = itertools.product(
        ["binary_digits"],
        ["rat", "einet"],
        ["generative", "robust", "regularized"],
        ["greedy", "random"],
        [1, 3],
        [None],
        [0],
    )
    classifiers = itertools.product(
        ["wdbc"],
        ["rat"],
        ["baseline", "discriminative", "generative"],
        ["fgm"],
        [None],
        ["l2", "linf"],
        [0],
    )
    assert len(cells) == 30
    assert set(cells) == {*hamming, *classifiers}
    assert {(r["format"], r["status"], r["error"]) for r in records.values()} == {(2, "ok", None)}


def test_each_model_trains_once(folder):
    trained = [own for own in runs_in(folder) if own.kind == "training"]
    assert len(trained) == len(list(folder.rglob("model.pt"))) == 2 * (1 + 2 + 2) + 3


def test_metrics_follow_from_the_stored_files_of_a_copied_folder(folder, tmp_path):
    shutil.copytree(folder / "multirun", tmp_path / "copy", symlinks=True)
    records = records_in(tmp_path / "copy")
    generative_points = {
        (r["cell"]["model"], r["cell"]["attack"], r["cell"]["h"]): path / r["samples_path"]
        for path, r in records.items()
        if r["cell"]["mode"] == "generative"
    }
    for path, record in records.items():
        cell, metrics = record["cell"], record["metrics"]
        assert (path / record["model_path"]).resolve().is_relative_to(tmp_path)
        model = pcbench.load(path / record["model_path"])
        samples = np.load(path / record["samples_path"])
        x, x_adv = samples["x"], samples["x_adv"]
        if cell["attack"] == "fgm":
            assert (model(x).argmax(1).numpy() == samples["y"]).all()
            survivors = (model(x_adv).argmax(1).numpy() == samples["y"]).sum()
            assert metrics["attacked/accuracy"] == pytest.approx(survivors / 86)
            order = {"l2": 2, "linf": np.inf}[cell["norm"]]
            assert np.linalg.norm(x_adv - x, order, axis=1).max() == pytest.approx(0.3, rel=1e-4)
            continue
        source = np.load(generative_points[cell["model"], cell["attack"], cell["h"]])["x_adv"]
        for name, points in (("clean", x), ("attacked", x_adv), ("transfer", source)):
            assert metrics[f"{name}/ll"] == pytest.approx(model.log_prob(points).mean().item())
        assert (x != x_adv).sum(1).max() == cell["h"]


def test_a_rerun_fills_the_same_folders_from_the_store(folder, tmp_path):
    shutil.copytree(folder / "multirun", tmp_path / "multirun", symlinks=True)
    before = records_in(tmp_path)
    assert run(tmp_path, CLASSIFIERS).returncode == 0
    after = records_in(tmp_path)
    assert {p: r["metrics"] for p, r in after.items()} == {
        p: r["metrics"] for p, r in before.items()
    }
    assert sum(r["provenance"]["result_reused"] for r in after.values()) == 6


def test_the_report_shows_the_records(folder, records, capsys):
    report([str(folder / "multirun")])
    shown = capsys.readouterr().out
    for record in records.values():
        metrics = record["metrics"]
        if "attacked/ll" in metrics:
            assert f"{metrics['attacked/ll']:.2f}" in shown
        else:
            assert f"{metrics['attacked/accuracy']:.3f}" in shown
    assert (folder / "multirun/comparison.png").read_bytes().startswith(b"\x89PNG")


def test_a_nan_fails_its_cell_and_the_sweep_but_not_the_others(tmp_path):
    done = run(tmp_path, f"-m dataset=wdbc optimizer.lr=1e30,0.1 {TINY}")
    assert done.returncode == 1
    assert "1 of 2 cells failed" in done.stderr
    assert "Traceback" not in done.stderr
    by_status = {record["status"]: (path, record) for path, record in records_in(tmp_path).items()}
    path, failed = by_status["failed"]
    assert "nan" in failed["error"]
    assert failed["metrics"] == {}
    assert [own.exit_code for own in runs_in(path)] == [1]
    assert "in mean_losses" in failed["traceback"]
    assert by_status["ok"][1]["config"]["optimizer"]["lr"] == 0.1
    assert len(list(tmp_path.rglob("model.pt"))) == 1


def test_invalid_and_repeated_cells_are_left_out(tmp_path):
    done = run(tmp_path, f"-m dataset=wdbc attack=none,greedy h=1,2 {TINY} hydra.sweep.dir=out")
    assert done.returncode == 0
    assert "Skipping 2 cells" in done.stdout
    assert "attack=greedy needs binary features" in done.stdout
    assert "Merged 1 cell" in done.stdout
    assert len(records_in(tmp_path / "out")) == 1


def test_a_single_run_leaves_its_record_in_the_run_folder(tmp_path):
    assert run(tmp_path, f"dataset=digits attack=fgm {TINY} hydra.run.dir=one").returncode == 0
    assert list(records_in(tmp_path)) == [tmp_path / "one"]


def test_the_demo_and_the_python_example_that_follows_it(tmp_path, monkeypatch, capsys):
    assert run(tmp_path, f"experiment=demo {TINY}").returncode == 0
    records = records_in(tmp_path / "multirun/demo")
    assert len(records) == 10
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in "".join(
        (ROOT / page).read_text() for page in ("README.md", "docs/python.md")
    ).split("```python\n")[1:]:
        exec(block.partition("```")[0], names)
    assert f"{names['record']['metrics']['attacked/ll']:.2f}"[:-1] in capsys.readouterr().out
    closest, classifier = names["closest"], names["classifier"]
    changed = classifier(closest.x_adv).argmax(1) != classifier(names["rows"][:5]).argmax(1)
    assert changed.any()  # not all: so small a model predicts one class for every reference row
    assert changed.tolist() == closest.distance.isfinite().tolist()
