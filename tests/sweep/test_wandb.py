"""What Weights & Biases gets, read back from offline files, and the dashboard that shows it."""

import json
import subprocess
from unittest.mock import Mock

import numpy as np
import pytest
import wandb

from pcbench.report import dashboard
from pcbench.results.record import Record
from pcbench.sweep.wandb.runs import band_points
from pcbench.sweep.wandb.session import Run
from tests.report.made_up import proved
from tests.support.commands import ROOT, TINY, records_in, run, run_cell
from tests.support.wandb_files import runs_in

GRID = f"-m dataset=wdbc,binary_digits attack=min_norm,noise,worst_case seed=0,1 {TINY}"


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracked")
    for _ in range(2):
        done = run(folder, f"{GRID} hydra.sweep.dir=mine")
        assert done.returncode == 0, done.stderr
    return folder


def test_each_training_and_each_cell_has_one_run_also_after_a_rerun(sweep):
    runs = runs_in(sweep)
    assert sorted(own.kind for own in runs) == ["cell"] * 6 + ["training"] * 4
    assert {(own.group, own.exit_code) for own in runs} == {("mine", 0)}
    for own in runs:
        if own.kind == "training":
            assert [(row["epoch"], "valid/loss" in row) for row in own.history] == [(0, 1), (1, 1)]
    conditions = [own.config["condition"] for own in runs]
    assert [conditions.count(condition) for condition in conditions] == [2] * 10


def test_a_cells_run_has_its_axes_metrics_and_histogram(sweep):
    for folder, record in records_in(sweep).items():
        (own,) = runs_in(folder)
        assert record["cell"].items() <= own.config.items()
        final = own.history[-1]
        assert {
            k: v for k, v in record["metrics"].items() if v is not None
        }.items() <= final.items()
        if record["cell"]["attack"] == "min_norm":
            found = np.load(folder / record["samples_path"])["success"].sum()
            assert sum(final["distance/histogram.values"]) == found > 0
        if record["cell"]["attack"] == "noise":
            curve = {row["noise/sigma"]: row["noise/accuracy"] for row in own.history[:-1]}
            assert curve[0.5] == record["metrics"]["corrupted/accuracy_0.5"]


def test_rows_and_weights_are_uploaded_only_on_request(sweep, tmp_path):
    assert not [file for own in runs_in(sweep) for file in own.files]
    uploads = "wandb.mode=offline wandb.upload_examples=true wandb.upload_weights=true"
    run_cell(tmp_path, f"attack=greedy {uploads}")
    files = {own.kind: own.files for own in runs_in(tmp_path)}
    assert files == {"cell": ["samples.npz"], "training": ["model.pt"]}
    assert all(not path.is_symlink() for path in tmp_path.rglob("offline-run-*/files/*"))


def test_an_outage_leaves_offline_runs(tmp_path, monkeypatch):
    real, attempts = wandb.init, []

    def unreachable(mode, **arguments):
        attempts.append(mode)
        if mode == "online":
            raise wandb.errors.CommError("timed out")
        return real(mode=mode, **arguments)

    monkeypatch.setattr(wandb, "init", unreachable)
    monkeypatch.setattr(Run, "unreachable", False)
    assert run_cell(tmp_path, "wandb.mode=online").status == "ok"
    assert attempts == ["online", "offline", "offline"]
    assert len(runs_in(tmp_path)) == 2


def test_a_failure_within_a_run_spares_the_job_and_the_next_sweep_logs_again(tmp_path, monkeypatch):
    broken = Mock(log=Mock(side_effect=BrokenPipeError), finish=Mock(side_effect=BrokenPipeError))
    with monkeypatch.context() as patch:
        patch.setattr(wandb, "init", Mock(return_value=broken))
        assert run_cell(tmp_path, "wandb.mode=offline").status == "ok"
    run_cell(tmp_path, "wandb.mode=offline")
    assert [own.kind for own in runs_in(tmp_path)] == ["cell"]


def test_make_hands_every_offline_run_to_wandb_sync(sweep):
    command = [
        "make",
        "-s",
        "-o",
        ".venv/.installed",
        "wandb-sync",
        "WANDB=echo",
        f"RESULTS={sweep}",
    ]
    verb, *paths = subprocess.check_output(command, cwd=ROOT, text=True).split()
    assert (verb, sorted(paths)) == ("sync", sorted(map(str, sweep.rglob("offline-run-*"))))


def proof_record(folder, rows=200, **threat):
    radius, distance = np.resize([1, 3], rows), np.resize([2, 20], rows)
    return Record.read(proved(folder, "a", 0, radius, distance, threat) / "result.json")


def test_a_band_is_logged_by_rising_budget_and_never_for_the_majority_class(tmp_path):
    points = band_points(proof_record(tmp_path, eps=None, norm=None, h=2))
    assert [list(own.values()) for own in points] == [[1, 0.5, 1], [2, 0.5, 0.5], [12, 0, 0.5]]
    assert not points[0].keys() & band_points(proof_record(tmp_path))[0].keys()
    assert band_points(proof_record(tmp_path, rows=60)) == []


def test_every_panel_names_what_jobs_log(sweep, monkeypatch, tmp_path):
    monkeypatch.setattr(wandb, "Api", Mock())
    runs = runs_in(sweep)
    metrics = {name for own in runs for row in own.history for name in row}
    for record in proof_record(tmp_path), proof_record(tmp_path, eps=None, norm=None, h=2):
        metrics |= {*record.metrics, *band_points(record)[0]}
    fields = {name for own in runs for name in own.config}
    workspace = dashboard.workspace("someone", "pcbench", "mine")
    panels = [panel for section in workspace.sections for panel in section.panels]
    assert len(panels) == 12
    for panel in panels:
        for setting in ("x", "y", "metrics", "groupby"):
            value = getattr(panel, setting, [])
            for item in value if isinstance(value, list) else [value]:
                known = fields if type(item).__name__ == "Config" else metrics
                assert getattr(item, "name", item) in known
    sent = json.dumps(workspace._to_model().model_dump(by_alias=True, mode="json"))
    assert '"mine"' in sent
    assert "condition" in sent
