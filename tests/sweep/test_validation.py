"""The validation twins of a cell's scores: when a sweep computes them, and that they are right."""

import sys
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

import pcbench
from pcbench.data.dataset import Split, value_range
from pcbench.errors import ConfigError
from pcbench.evaluation.bench import Bench
from pcbench.results.cells import read_cells
from pcbench.sweep import evaluate
from pcbench.sweep.plan import plan
from pcbench.sweep.pruning import prune
from pcbench.sweep.run import run_grid
from pcbench.sweep.store import Store
from pcbench.sweep.task import Task
from pcbench.sweep.validation import with_validation
from tests.support.commands import TINY, command_for, load_data, run_cell
from tests.sweep.test_keys import is_covered, names


def grid(arguments):
    axes = [item.partition("=") for item in arguments.split()]
    points = product(*([f"{key}={own}" for own in values.split(",")] for key, _, values in axes))
    return list(map(command_for, map(list, points)))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("attack=greedy mode=generative,robust h=1,3", False),
        ("dataset=wdbc attack=min_norm mode=robust eps=0.1,1 seed=0,1", False),
        ("attack=none model.sums=2,3", False),
        ("attack=credal model.sums=2,3", False),
        ("attack=greedy model.sums=2,3", True),
        ("attack=greedy mode=robust mode.h=1,2", True),
        ("attack=greedy select=valid/attacked_ll", True),
    ],
)
def test_only_a_choice_doubles_the_attacks(tmp_path, arguments, expected):
    planned = plan(grid(arguments), tmp_path, "", lambda cell: tmp_path)
    for is_study, wanted in ((False, expected), (True, "select" in arguments)):
        assert {own.keys.validated for own in with_validation(planned, is_study).cells} == {wanted}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("select=clean/ll", "test rows. Choose by valid/ll"),
        ("select=valid/l", "It takes valid/ll, "),
        ("select=valid/attacked_ll", "No cell of this command has"),
        ("select=valid/certified_ll attack=greedy", "No cell of this command has"),
        ("select=valid/accuracy model=hclt", "or select=valid/ll"),
        ("select=valid/attacked_accuracy dataset=wdbc attack=min_norm", "valid/median_distance"),
        ("select=valid/attacked_accuracy attack=credal,wasserstein", "No cell of this command has"),
        ("select_for_each=[model.dept]", "names model.dept"),
        ("select=valid/ll,valid/accuracy", "one value per command"),
    ],
)
def test_a_choice_that_cannot_be_made_stops_the_sweep_before_it_starts(
    tmp_path, arguments, message
):
    with pytest.raises(ConfigError, match=message):
        run_grid(grid(f"{arguments} dry_run=true"), str(tmp_path), (None, "laptop", []))


def test_twins_are_of_the_validation_rows_and_have_entries_of_their_own(tmp_path, monkeypatch):
    store, folder = Store(tmp_path / "store"), tmp_path / "sweep"
    common = f"model=clt attack=worst_case paths.store={store.root} wandb.mode=disabled"

    def sweep(arguments):
        run_grid(grid(f"{common} {arguments}"), str(folder), (None, "laptop", []))
        return read_cells(folder)

    (plain,) = sweep("model.smoothing=1")
    assert "valid/attacked_ll" not in plain.metrics
    calls, attack = [], evaluate.attack
    monkeypatch.setattr(evaluate, "attack", lambda *own: calls.append(1) or attack(*own))
    tuning = "model.smoothing=1,300 select=valid/certified_ll report=true"
    cells, means = sweep(tuning), {}
    assert len(calls) == 1
    x = load_data("").valid.x
    for cell in cells:
        model = pcbench.load(cell.folder / cell.record.model_path)
        with torch.no_grad():
            scores = np.array([model.log_prob(abs(x - own)) for own in np.eye(65, 64, dtype="f")])
        worst = means[cell.settings["model.smoothing"]] = scores.min(0).mean()
        twins = [cell.metrics[f"valid/{name}"] for name in ("ll", "attacked_ll", "certified_ll")]
        assert twins == pytest.approx([scores[-1].mean(), worst, worst], abs=1e-3)
    table = pcbench.results(folder)
    assert table[table.chosen]["model.smoothing"].tolist() == [max(means, key=means.get)]
    assert "smoothing=1.0 " in (folder / "comparison.tex").read_text()

    prune(store, [folder], delete=True)
    monkeypatch.setattr(Task, "run", None)
    assert [own.metrics for own in sweep(tuning.replace("true", "false"))] == [
        own.metrics for own in cells
    ]


def test_a_classifiers_twins_bracket_its_accuracy_and_their_key_covers_them(tmp_path, monkeypatch):
    ran, validate = set(), evaluate.validate

    def traced(*arguments):
        sys.setprofile(lambda frame, *_: ran.add(frame.f_code))
        try:
            return validate(*arguments)
        finally:
            sys.setprofile(None)

    monkeypatch.setattr(evaluate, "validate", traced)
    arguments = "dataset=wdbc attack=certify eps=0.5 attack.passes=5 attack.steps=3 samples=6"
    record = run_cell(tmp_path, f"{arguments} select=valid/certified_accuracy", TINY)
    valid, model = load_data("dataset=wdbc").valid, pcbench.load(tmp_path / record.model_path)
    right = (model(valid.x).argmax(1).numpy() == valid.y).mean()
    proven, found = (record.metrics[f"valid/{own}_accuracy"] for own in ("certified", "attacked"))
    assert proven <= found <= record.metrics["valid/accuracy"] == pytest.approx(right)
    assert 6 * found / right == pytest.approx(round(6 * found / right))
    assert found > 0
    (planned,) = plan([command_for(arguments)], tmp_path, "", lambda cell: tmp_path).cells
    covered = planned.keys.validation_code.covered()
    assert ran
    assert [own for own in names(ran) if not is_covered(own, covered)] == []

    # Other test rows, which would give an attack more room.
    data = planned.data()
    far = Split(9 * data.test.x, data.test.y)
    bounds = value_range(np.concatenate([data.train.x, data.valid.x, far.x]), shared=False)
    other = replace(data, test=far, bounds=bounds)
    cell = command_for("dataset=wdbc attack=worst_case norm=linf eps=2 samples=6").cell.resolve(
        data
    )
    twins = [validate(cell, own, tmp_path / record.model_path, Bench(0)) for own in (data, other)]
    assert twins[0] == twins[1] != {}


def test_greedy_has_no_accuracy_to_choose_by_where_it_moves_numbers(tmp_path):
    rows = np.random.default_rng(0).normal(size=(60, 3))
    table = tmp_path / "table.csv"
    table.write_text("\n".join(["a,b,y", *(f"{a},{b > 0:d},{y > 0:d}" for a, b, y in rows)]))
    common = f"dataset=table dataset.path={table} dataset.label=y attack=greedy dry_run=true"
    common += " select=valid/attacked_accuracy"
    run_grid(grid(f"{common} threat.fixed=[a]"), str(tmp_path), (None, "laptop", []))
    with pytest.raises(ConfigError, match="No cell of this command has"):
        run_grid(grid(common), str(tmp_path), (None, "laptop", []))
