"""The robust paper's models, tasks and outputs, from a config to a table."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hydra import compose, initialize_config_dir

import pcbench
from pcbench.report.cli import main as report
from pcbench.report.documents import Document
from pcbench.report.studies import robust_figures, robust_tables
from pcbench.report.studies.study import Study
from pcbench.results.manifest import Manifest
from pcbench.results.record import Record
from pcbench.sweep.hydra.groups import CONFIG_FOLDER
from tests.support.commands import kinds_of, load_data, options, records_in, run, run_cell

SHORT = "trainer.max_epochs=3 attack.samples=12"


@pytest.mark.parametrize("model", ["clt", "cnet", "hclt"])
def test_all_modes_share_one_structure_and_robust_training_pays(tmp_path, model):
    records = [
        run_cell(tmp_path, f"model={model} mode={mode} attack=worst_case h=2", SHORT)
        for mode in ("generative", "regularized", "robust")
    ]
    assert len(list(tmp_path.rglob("layouts/*/value.json"))) == 1
    plain, regularized, robust = (record.metrics for record in records)
    assert min(regularized["certified/ll"], robust["certified/ll"]) > plain["certified/ll"] + 1
    assert plain["clean/ll"] > regularized["clean/ll"] > robust["clean/ll"]
    assert robust["certified/gap"] == pytest.approx(robust["attacked/ll"] - robust["certified/ll"])
    assert robust["certified/closed"] == 1 or model == "hclt"
    assert "clean/accuracy" not in robust


def test_generative_training_of_a_cutset_network_ends_on_the_closed_form(tmp_path):
    trained = pcbench.load(tmp_path / run_cell(tmp_path, "model=cnet", SHORT).model_path)
    counted = type(trained)(**trained.structure())
    data = load_data("")
    counted.initialise(torch.from_numpy(data.train.x))
    torch.testing.assert_close(
        trained.log_prob(data.test.x), counted.log_prob(data.test.x), rtol=1e-4, atol=0
    )


def test_prediction_uses_the_same_query_variables_for_every_model(tmp_path):
    masks = []
    for cell in ("model=clt attack=random", "model=hclt mode=robust attack=evidence"):
        record = run_cell(tmp_path, f"{cell} h=2", SHORT)
        model, samples = (
            pcbench.load(tmp_path / record.model_path),
            np.load(tmp_path / record.samples_path),
        )
        masks.append(query := samples["query_50"])
        for name, points in (("clean", "x"), ("attacked", "x_adv"), ("transfer", "x_transfer")):
            x = samples[points]
            score = model.log_prob(x) - model.log_prob(np.where(query, np.nan, x))
            assert record.metrics[f"{name}/cll_50"] == pytest.approx(score.mean().item())
    assert (masks[0] == masks[1]).all()
    assert query.sum() == 32
    assert (samples["x"] == samples["x_adv"])[:, query].all()


def test_completion_is_scored_on_the_hidden_half_against_the_original(tmp_path):
    record = run_cell(tmp_path, "model=hclt mode=robust attack=completion h=5", SHORT)
    model, samples = (
        pcbench.load(tmp_path / record.model_path),
        np.load(tmp_path / record.samples_path),
    )
    images = samples["x_transfer"].reshape(-1, 8, 8).copy()
    images[:, :, :4] = np.nan
    completed = model.complete(images.reshape(-1, 64)).numpy()
    wrong = (completed != samples["x"]).reshape(-1, 8, 8)[:, :, :4]
    assert record.metrics["transfer/pixel_error_left"] == pytest.approx(wrong.mean())
    assert (samples["transfer_completed_left"] == completed).all()


@pytest.fixture(scope="module")
def sweeps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    for name in ("robust-table-2", "robust-fig-1"):
        done = run(folder, f"experiment={name} scale=smoke")
        assert done.returncode == 0, done.stderr
    return folder / "multirun"


def table_rows(folder):
    report([str(folder)])
    with (folder / "robust-table-2.csv").open(encoding="utf-8") as file:
        return {row["mode"]: row for row in csv.DictReader(file)}


def test_a_table_shows_the_records_and_marks_lost_failed_and_stale_cells(sweeps, tmp_path):
    folder = shutil.copytree(sweeps / "robust-table-2/smoke", tmp_path / "copy", symlinks=True)
    cells = {
        (r["cell"]["mode"], r["cell"]["attack"]): (p / "result.json", r)
        for p, r in records_in(folder).items()
    }
    row = table_rows(folder)["robust"]
    for column, attack, metric in [
        ("clean", "greedy", "attack/clean_ll"),
        ("greedy", "greedy", "transfer/ll"),
        ("random", "random", "transfer/ll"),
        ("own greedy", "greedy", "attacked/ll"),
        ("worst case", "worst_case", "certified/ll"),
    ]:
        assert float(row[column]) == cells["robust", attack][1]["metrics"][metric]
    assert "Scale: smoke" in row["notes"]
    assert "binary_digits 8 of 270" in row["notes"]

    cells["robust", "greedy"][0].unlink()
    path, record = cells["robust", "random"]
    path.write_text(json.dumps(record | {"status": "failed"}))
    path, record = cells["robust", "worst_case"]
    path.write_text(json.dumps(record | {"provenance": {"written": "2001-01-01"}}))
    row = table_rows(folder)["robust"]
    assert {row[column] for column in ("clean", "random", "worst case")} == {"missing"}
    assert "6 of 9 cells" in (folder / "robust-table-2.tex").read_text()


def test_published_values_stand_beside_cells_that_have_not_run(tmp_path):
    cell = {
        "dataset": "dna",
        "model": "cnet",
        "mode": "regularized",
        "attack": "greedy",
        "h": 5,
        "seed": 0,
    }
    manifest = {
        "experiment": "robust-table-2",
        "scale": "paper",
        "overrides": ["mode.lam=9"],
        "started": "",
        "cells": {"a": cell},
    }
    (tmp_path / "sweep.json").write_text(json.dumps(manifest))
    row = table_rows(tmp_path)["regularized"]
    assert [row[f"{name}, paper"] for name in ("clean", "greedy", "random")] == [
        "-89.19",
        "-107.37",
        "-101.89",
    ]
    assert row["clean"] == "missing"
    assert "Not the standard experiment: mode.lam=9" in row["notes"]


def test_the_completion_figure_shows_the_stored_images_or_their_absence(sweeps):
    study = Study.read(sweeps / "robust-fig-1/smoke")
    (name,) = study.matching(mode="robust")
    shown = robust_figures.completion(study).axes[40].images[0].get_array()
    assert (shown.ravel() == study.samples(name)["transfer_completed_top"][0]).all()
    del study.records[name]
    assert robust_figures.completion(study).axes[40].texts[0].get_text() == "missing"


@pytest.mark.parametrize("scale", options("scale"))
def test_every_scale_fills_in_the_grids(scale):
    with initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
        overrides = ["experiment=robust-certified", f"scale={scale}"]
        config = compose("config", overrides, return_hydra_config=True)
    datasets = config.hydra.sweeper.params.dataset.split(",")
    assert set(datasets) <= set(options("dataset"))
    assert len(set(datasets)) == {"smoke": 1, "laptop": 6, "paper": 20}[scale]


def made_up_study(cells, name=None):
    """`cells` holds (mode, attack, λ, metrics)."""
    records = {}
    for key, (mode, attack, lam, metrics) in enumerate(cells):
        axes = {
            "dataset": "dna",
            "model": "hclt",
            "mode": mode,
            "attack": attack,
            "h": 3,
            "seed": 0,
        }
        provenance = {"test_rows": 9, "valid_loss": 7.0}
        records[str(key)] = Record(
            "ok", axes, {"mode": {"lam": lam}}, provenance, metrics={"attack/samples": 9, **metrics}
        )
    manifest = Manifest(
        name,
        "smoke",
        [],
        "",
        {key: r.cell for key, r in records.items()},
        {key: kinds_of(r.cell["mode"], r.cell["attack"]) for key, r in records.items()},
    )
    return Study(Path(), manifest, records)


def test_the_prediction_table_puts_each_metric_in_its_column():
    study = made_up_study(
        [
            (
                "robust",
                "greedy",
                1,
                {"clean/cll_50": 1, "transfer/cll_50": 2, "attacked/cll_50": 3},
            ),
            ("robust", "random", 1, {"transfer/cll_50": 4, "attacked/cll_50": 5}),
            ("robust", "evidence", 1, {"transfer/cll_50": 6, "attacked/cll_50": 7}),
        ],
        "robust-table-3",
    )
    table = robust_tables.prediction(study)
    twenty, fifty, _ = (dict(zip(table.headings, row, strict=True)) for row in table.rows)
    columns = [
        "clean",
        "greedy",
        "own greedy",
        "random",
        "evidence",
        "own evidence",
        "clean, paper",
    ]
    assert [fifty[column] for column in columns] == [1, 2, 3, 4, 6, 7, -49.46]
    assert [twenty[column] for column in columns] == [None] * 6 + ["n/a"]
    with pytest.raises(pcbench.PcbenchError, match="cannot show attack=evidence"):
        robust_tables.likelihood(study)


def test_certified_outputs_put_each_metric_in_its_place():
    def cell(mode, lam, clean):
        bounds = {
            "attacked/ll": -20,
            "certified/ll": 3 * clean,
            "certified/gap": 1,
            "certified/closed": 0.5,
        }
        return mode, "worst_case", lam, {"attack/clean_ll": clean, **bounds}

    cells = [cell("robust", 1, -7), cell("regularized", 4, -6), cell("regularized", 1, -5)]
    (row,) = robust_tables.certified(made_up_study(cells[:1], "robust-certified")).rows
    assert row == ["dna", "hclt", 3, "robust", -7, -7, -20, 1, 0.5, -21, -93.76]
    line = robust_figures.tradeoff(made_up_study(cells)).axes[0].lines[0]
    assert line.get_xydata().tolist() == [[-5, -15], [-6, -18], [-7, -21]]
    with pytest.raises(pcbench.PcbenchError, match="one value at a time"):
        robust_figures.tradeoff(made_up_study([*cells, cell("regularized", 4, -8)]))


def test_a_chow_liu_tree_never_has_cuts(tmp_path):
    record = run_cell(tmp_path, "model=clt model.max_depth=3", SHORT)
    assert pcbench.load(tmp_path / record.model_path).paths == [[]]


def test_without_transfer_only_the_cells_own_model_trains(tmp_path):
    record = run_cell(tmp_path, "model=clt mode=robust attack=greedy attack.transfers=false", SHORT)
    assert "transfer/ll" not in record.metrics
    assert len(list(tmp_path.rglob("model.pt"))) == 1


def test_latex_is_escaped():
    latex = Document("50% of a_b", ["query %", "x"], [["pumsb_star", -1.234]]).latex()
    assert r"\caption{50\% of a\_b}" in latex
    assert r"pumsb\_star & $-1.23$ \\" in latex
