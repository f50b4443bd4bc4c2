"""What Weights & Biases gets, read back from offline files, and the dashboard that shows it."""

import json
import subprocess
from contextlib import suppress
from unittest.mock import Mock

import numpy as np
import pytest
import wandb

from pcbench.errors import PcbenchError
from pcbench.report import dashboard
from pcbench.results.record import Record
from pcbench.sweep import evaluate
from pcbench.sweep.request import Wandb
from pcbench.sweep.run import run_grid
from pcbench.sweep.wandb import session, sync
from pcbench.sweep.wandb.runs import band_points
from pcbench.sweep.wandb.session import Run
from pcbench.sweep.wandb.state import STATE_FILE, State
from tests.report.made_up import proved
from tests.support.commands import ROOT, TINY, records_in, run, run_cell
from tests.support.wandb_files import runs_in
from tests.support.wandb_server import wandb_server
from tests.sweep.test_validation import grid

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
    assert sorted(own.kind for own in runs) == ["cell"] * 8 + ["training"] * 4
    assert {(own.group, own.exit_code) for own in runs} == {("mine", 0)}
    for own in runs:
        if own.kind == "training":
            assert [(row["epoch"], "valid/loss" in row) for row in own.history] == [(0, 1), (1, 1)]
    conditions = [own.config["condition"] for own in runs]
    assert [conditions.count(condition) for condition in conditions] == [2] * 12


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


def test_runs_that_differ_only_in_a_setting_have_different_names(tmp_path):
    points = f"model=clt model.smoothing=1,2 wandb.mode=offline paths.store={tmp_path}/store"
    run_grid(grid(points), str(tmp_path), (None, "laptop", []))
    assert sorted((own.kind, own.name.split()[1]) for own in runs_in(tmp_path)) == [
        (kind, f"model.smoothing={own}") for kind in ("cell", "training") for own in (1.0, 2.0)
    ]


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


@pytest.fixture
def server(monkeypatch, tmp_path):
    with wandb_server() as server:
        monkeypatch.setenv("WANDB_BASE_URL", server.url)
        monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
        for kind in ("CONFIG", "CACHE", "DATA"):
            monkeypatch.setenv(f"WANDB_{kind}_DIR", str(tmp_path))
        monkeypatch.setattr(Run, "unreachable", False)
        wandb.teardown()  # it reads the environment once
        yield server
        server.refusals.clear()
        wandb.teardown()


def opened(folder, mode="offline", **named):
    settings = Wandb(
        mode=mode, project="pcbench", entity="me", upload_examples=False, upload_weights=False
    )
    return Run(settings, folder).open("group", "cell", folder.name, {}, "content", **named)


def received(server):
    """For each run that the server got to its end: the exit code, and the names that it logged."""
    return sorted(
        (requests[-1]["exitcode"], sorted(names(requests)))
        for requests in server.streams.values()
        if requests[-1].get("complete")
    )


def names(requests):
    files = (request.get("files", {}).get("wandb-history.jsonl") for request in requests)
    rows = (json.loads(row) for file in files if file for row in file["content"])
    return {name for row in rows for name in row if not name.startswith("_")}


def test_sync_leaves_unfinished_runs_alone_and_repeats_failed_uploads(tmp_path, server, capsys):
    for name in ("accepted", "refused"):
        with opened(tmp_path / name) as own:
            own.log({name: 1})
    with suppress(KeyboardInterrupt), opened(tmp_path / "interrupted"):
        raise KeyboardInterrupt
    old = tmp_path / "accepted" / STATE_FILE  # as release 0.2.0 wrote it
    old.write_text(json.dumps({"id": State.read(old).id, "logged": None}))
    (refused,) = tmp_path.glob("refused/wandb/offline-run-*")
    server.refusals[refused.name.rpartition("-")[2]] = 403

    with opened(tmp_path / "running") as own:
        own.log({"running": 1})
        with pytest.raises(SystemExit, match="1 of 2 uploads failed"):
            sync.main([str(tmp_path)])
    assert "Runs uploaded: 1. Unfinished, and left alone: 2." in capsys.readouterr().out
    assert received(server) == [(0, ["accepted"])]

    server.refusals.clear()
    server.streams.clear()
    sync.main([str(tmp_path)])
    assert received(server) == [(0, ["refused"]), (0, ["running"])]
    sync.main([str(tmp_path)])
    assert "Runs uploaded: 0." in capsys.readouterr().out


def test_a_streamed_cell_keeps_nothing_of_its_failed_attempt(tmp_path, server, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(evaluate, "attack", Mock(side_effect=RuntimeError("once")))
        with pytest.raises(PcbenchError, match="once"):
            run_cell(tmp_path, "wandb.mode=online")
    record = run_cell(tmp_path, "wandb.mode=online")
    runs = received(server)
    assert len(runs) == 3  # with the training
    assert (1, ["error"]) in runs
    assert (0, sorted(record.metrics)) in runs
    assert len(list(tmp_path.glob("wandb/run-*"))) == 1
    assert sync._due(tmp_path, online=False) == ([], 0)
    assert len(sync._due(tmp_path, online=True)[0]) == 2


def test_a_run_whose_end_timed_out_is_not_logged_but_due(tmp_path, server, monkeypatch):
    monkeypatch.setattr(session, "FINISH_SECONDS", 0.3)
    with opened(tmp_path, "online") as own:
        server.refusals["*"] = 503
        own.log({"lost": 1})
    assert not Run(own.settings, tmp_path).has_logged("content")
    assert sync._due(tmp_path, online=False) == (list(tmp_path.glob("wandb/run-*")), 0)


def test_a_run_that_lost_a_row_or_its_service_is_not_logged_and_the_next_one_is(tmp_path, caplog):
    with opened(tmp_path / "row") as row:
        row.log({"unfit": object()})
    with opened(tmp_path / "service") as service:
        helper = wandb.setup().ensure_service()._proc._process
        helper.kill()
        helper.wait()
        for step in range(20):
            service.log({"lost": step})
    with opened(tmp_path / "next") as following:
        following.log({"kept": 1})
    runs = (Run(own.settings, own.folder) for own in (row, service, following))
    assert [own.has_logged("content") for own in runs] == [False, False, True]
    assert caplog.text.count("W&B failed") == 2


def test_make_hands_its_folder_to_pcbench_sync():
    command = ["make", "-n", "-o", ".venv/.installed", "wandb-sync", "RESULTS=a b", "ONLINE=1"]
    recipe = subprocess.check_output(command, cwd=ROOT, text=True)
    assert '.venv/bin/pcbench-sync "a b" --online' in recipe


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
