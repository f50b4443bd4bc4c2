"""Attacked rows in the user's own words, and the columns that attacks lean on."""

import csv
import math
import re

import numpy as np
import pandas as pd
import pytest
import torch

import pcbench
from pcbench.baselines.mlp import Mlp
from pcbench.data.preprocessing import Preprocessing
from pcbench.report.overview.comparison import panels
from pcbench.report.overview.contests import contests
from pcbench.report.overview.row_scores import row_scores
from pcbench.results.cells import read_cells
from tests.report.made_up import FLIPS, attacked, reported, write
from tests.report.test_report import HOSTILE, Page
from tests.support.commands import run_cell

BIRDS = Preprocessing(
    4,
    (0, 1, 2, 3),
    shift=(0, 0, 40, 4000),
    scale=(1, 1, 5, 800),
    names=("island", "ringed", "bill", "mass"),
    kinds=("category", "bit", "real", "whole"),
    words=(("Biscoe", "Dream", "Torgersen"), ("no", "yes"), (), ()),
)


def save_model(root, columns=BIRDS, classes=("Adelie", "Gentoo")):
    model = Mlp(len(columns.columns), 2, 1, 2)
    model.preprocessing, model.class_names = columns, classes
    pcbench.save(model, root / "model.pt")


def attack(root, x, x_adv, distances, mode="plain", seed=0, **parts):
    samples = {"x": np.float32(x), "x_adv": np.float32(x_adv)}
    samples |= {"y": [0] * len(x), "predicted": np.isfinite(distances).astype(int)}
    return attacked(root, mode, seed, distances, right=180, samples=samples, **parts)


def marked(root):
    parts = (root / "report.html").read_text().split("<mark><small>")[1:]
    return [part.split("</mark>")[0].replace("</small>", ": ") for part in parts]


def shares(root):
    table = pd.read_csv(root / "columns.csv")
    return dict(zip(table.column, table.share, strict=True))


def test_changed_cells_are_marked_in_the_tables_words_and_units(tmp_path, capsys):
    save_model(tmp_path)
    x = [[0, 1, -0.18, 0], [1, 0, math.nan, 0.5], [2, 0, 0, 0]]
    x_adv = [[2, 1, 0.12, 0.1], [0, 1, math.nan, 0.5], [2, 1, 9, 9]]
    attack(tmp_path, x, x_adv, [0.3, 0, math.inf], attack_={"h": 2})
    terminal, page = reported(tmp_path, capsys)
    assert marked(tmp_path) == [
        "island: Dream → Biscoe",
        "ringed: no → yes",
        "island: Biscoe → Torgersen",
        "bill: 39.1 → 40.6",
        "mass: 4000 → 4080",
    ]
    assert all(words in page for words in ("Adelie → Gentoo", "(missing)", "rows of your table"))
    assert shares(tmp_path) == pytest.approx(
        {"island": 1, "ringed": 0.5, "bill": 0.75, "mass": 0.25}
    )
    assert ", beyond the budget" not in page
    elsewhere = [terminal, *(path.read_text() for path in tmp_path.glob("*.csv"))]
    assert not any("Torgersen" in text for text in elsewhere)


def test_a_row_is_shown_with_its_closest_attack(tmp_path, capsys):
    save_model(tmp_path)
    attack(tmp_path, [[0, 0, 0, 0]], [[0, 0, 2, 0]], [2.0], attack="far")
    attack(tmp_path, [[0, 0, 0, 0]], [[0, 0, 0, 1]], [1.0])
    assert "at distance 1, beyond the budget" in reported(tmp_path, capsys)[1]
    assert marked(tmp_path) == ["mass: 4000 → 4800"]
    attack(tmp_path, [[0, 0, 0, 0]] * 2, [[0, 0, 0.2, 0], [0, 0, 0, 1]], [0.2, 1.0], attack="third")
    reported(tmp_path, capsys)
    assert marked(tmp_path) == ["bill: 40 → 41"]  # rows within the budget come first


def test_flips_show_the_misleading_rows_that_were_right_before(tmp_path, capsys):
    save_model(tmp_path)
    x = np.zeros((3, 4), np.float32)
    samples = {"indices": [0, 1, 2], "x": x, "x_adv": x + 1, "y": [0, 0, 0]}
    samples |= {"x_misleading": [[1, 0, 0, 0], [0, 1, 0, 0], [2, 0, 0, 0]]}
    samples |= {"clean_predicted": [0, 0, 1], "predicted": [1, 0, 1]}
    metrics = {"clean/accuracy": 0.9, "attacked/accuracy": 0.3}
    write(tmp_path, "plain", 0, "flip", FLIPS, metrics, samples, attack_={"h": 1})
    reported(tmp_path, capsys)
    assert marked(tmp_path) == ["island: Biscoe → Dream"]


def test_a_density_shows_how_far_the_likelihood_fell(tmp_path, capsys):
    save_model(tmp_path, Preprocessing.identity(2), ())
    samples = {"indices": [0], "x": [[0, 1]], "x_adv": [[1, 1]], "clean": [-1], "found": [-7]}
    metrics = {"clean/ll": -1, "attacked/ll": -7}
    write(tmp_path, "plain", 0, "flip", FLIPS, metrics, samples, {"binary": True}, attack_={"h": 1})
    assert "log-likelihood -1.00 → -7.00" in reported(tmp_path, capsys)[1]
    assert marked(tmp_path) == ["column_1: 0 → 1"]


def test_a_wide_table_shows_the_columns_that_changed_most(tmp_path, capsys):
    save_model(tmp_path, Preprocessing.identity(500))
    attack(tmp_path, np.zeros((1, 500)), [np.arange(500) / 100], [1.0])
    _, page = reported(tmp_path, capsys)
    assert [own.split(":")[0] for own in marked(tmp_path)] == [
        f"column_{n}" for n in range(481, 501)
    ]
    assert all(words in page for words in ("479 changed, by less", "488 more"))
    assert len(shares(tmp_path)) == 500


def test_names_categories_and_classes_stay_text(tmp_path, capsys):
    name = rf"{HOSTILE} $\nonsense{{$ [/bold]"
    about = {"names": (name, "\x1b[2J"), "kinds": ("category", "bit"), "words": ((name, "b"), ())}
    save_model(tmp_path, Preprocessing(2, (0, 1), (0, 0), (1, 1), **about), (name, "b"))
    for fixed in ([name, "\x1b[2J"], []):  # in a panel's title, and then in its rows
        for mode in ("plain", "tough"):
            for seed in range(3):
                threat = {"fixed": fixed, "units": {name: 2}}
                attack(tmp_path, [[0, 0]], [[1, 0]], [0.0], mode, seed, threat=threat)
        terminal, page = reported(tmp_path, capsys)
        assert f"{name} and \\x1b[2J fixed" in terminal
        assert "\x1b" not in terminal
        assert f"{name}{name} → b" in page
        assert f"class {name} → b" in page
        assert "script" not in {tag for tag, _ in Page(tmp_path).tags}
        assert (tmp_path / "comparison.png").exists()
        lines = (line for path in tmp_path.glob("*.csv") for line in path.read_text().splitlines())
        entries = [entry for line in csv.reader(lines) for entry in line]
        assert f"'{name}" in entries
        assert not any(entry.startswith("=") for entry in entries)


def edited(**changes):
    return lambda path: torch.save(torch.load(path) | changes, path)


@pytest.mark.parametrize(
    ("harm", "note"),
    [
        (lambda path: path.unlink(), "files are missing"),
        (lambda path: path.write_bytes(path.read_bytes()[:-99]), "is damaged"),
        (edited(architecture="mine.Model"), "has no model class"),
        (edited(weights={}), "does not load"),
    ],
)
def test_a_model_that_does_not_open_costs_a_note_and_not_the_verdict(tmp_path, capsys, harm, note):
    save_model(tmp_path)
    for mode in ("plain", "tough"):
        for seed in range(3):
            attack(tmp_path, [[0, 0, 0, 0]], [[1, 0, 0, 0]], [0.0], mode, seed)
    harm(tmp_path / "model.pt")
    for shown in reported(tmp_path, capsys):
        assert all(words in shown for words in ("has no attacked rows", note, "told apart"))


def test_a_real_attack_on_words_saves_what_the_report_needs(tmp_path, capsys):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.choice(["red", "green", "blue"], (300, 5)), columns=[*"abcde"])
    table["kind"] = np.where((table.a == "red") ^ (random.random(300) < 0.1), "warm", "cold")
    table.to_csv(tmp_path / "colours.csv", index=False)
    data = f"dataset=table dataset.path={tmp_path}/colours.csv dataset.label=kind"
    record = run_cell(tmp_path / "run", f"{data} attack=greedy threat.fixed=[b]")
    cells = read_cells(tmp_path / "run")
    (contest,) = contests(panels(cells))
    assert row_scores(contest, cells[0]).mean() == pytest.approx(
        record.metrics["attacked/accuracy"]
    )
    _, page = reported(tmp_path / "run", capsys)
    assert "greedy attack (b fixed)" in page
    assert marked(tmp_path / "run")
    assert all(re.fullmatch(r"[acde]: \w+ → \w+", own) for own in marked(tmp_path / "run"))
    assert shares(tmp_path / "run")["a"] > 0.9
