"""`select=valid/METRIC`, on made-up records whose test rows would choose otherwise."""

import math
from dataclasses import replace

import pandas as pd
import pytest

import pcbench
from pcbench.report.selection import tune
from pcbench.results.cells import read_cells
from pcbench.results.kinds import AttackKind
from pcbench.results.manifest import Manifest
from pcbench.results.tuning import Selection
from tests.report.made_up import BOUNDED, flipped, reported, write

METRIC = "valid/attacked_ll"


def tried(root, lam, valid, test=-50.0, sums=1, **parts):
    """One setting, with a validation score for each seed."""
    for seed, own in enumerate(valid):
        settings = {"mode_": {"lam": lam}, "model": {"sums": sums}} | parts
        flipped(root, "regularized", seed, test - seed, valid=own, **settings)


def winners(root, *keys, metric=METRIC):
    cells = tune(read_cells(root), metric).reported
    return {tuple(map(cell.settings.get, keys or ["mode.lam"])) for cell in cells}


def test_the_mean_over_seeds_chooses_and_only_the_winner_has_test_figures(tmp_path, capsys):
    tried(tmp_path, 0.25, [-10, -30, -32], test=-40)  # the best seed, and the best test figure
    tried(tmp_path, 1, [-20, -21, -22], test=-70)
    tried(tmp_path, 4, [-19, -19, -28], test=-60)  # the best median
    Manifest(None, "laptop", [], "2019", {}, {}, Selection(METRIC)).write(tmp_path)
    for text in reported(tmp_path, capsys):
        assert "chose mode.lam=1 among 3 settings (mode.lam 0.25, 1 and 4)" in text
        assert f"mean {METRIC} over 3 seeds: -21.00 ±2.48" in text
        assert "-71.00" in text
        assert "-41.00" not in text
        assert "-61.00" not in text
    latex = (tmp_path / "comparison.tex").read_text()
    assert r"$\lambda$=1 & $-66.00 \pm 2.48$ & $-71.00 \pm 2.48$ \\" in latex
    assert r"best of 3 on validation rows, by valid/attacked\_ll" in latex

    table = pcbench.results(tmp_path)
    assert table.chosen.tolist() == (table["mode.lam"] == 1).tolist()
    assert set(pcbench.results(tmp_path, summary=True).setting) == {"h=3 mode.lam=1"}
    scores = pd.read_csv(tmp_path / "validation.csv").query("metric == @METRIC")
    assert scores[["mean", "chosen"]].to_numpy().tolist() == [[-24, 0], [-21, 1], [-22, 0]]


def test_without_select_validation_scores_come_first_and_nothing_is_ranked(tmp_path, capsys):
    tried(tmp_path, 1, [-20, -21, -22], test=-70)
    tried(tmp_path, 4, [-30, -31, -32], test=-40)
    for seed in range(3):
        flipped(tmp_path, "generative", seed, -90 - seed / 9, valid=-90)
    for text in reported(tmp_path, capsys):
        assert text.index("-21.00") < text.index("-31.00") < text.index("-71.00")
        assert f"select={METRIC}" in text
        assert "most robust" not in text
    assert "mathbf" not in (tmp_path / "comparison.tex").read_text()
    assert "most robust mode is regularized" in reported(tmp_path, capsys, "--select", METRIC)[0]
    with pytest.raises(SystemExit, match=f"test rows. Choose by {METRIC}"):
        reported(tmp_path, capsys, "--select", "attacked/ll")


@pytest.mark.parametrize(
    ("key", "easy", "hard"),
    [
        ("attack.h", {"h": 1}, {"h": 3}),
        ("attack.eps", {"attack_": {"eps": 0.1}}, {"attack_": {"eps": 1}}),
        ("threat.units", {"threat": {"units": "std"}}, {"threat": {"units": "range"}}),
        ("dataset.split_seed", {"dataset": {"split_seed": 0}}, {"dataset": {"split_seed": 1}}),
        ("model", {"model": {"name": "rat"}}, {"model": {"name": "hclt"}}),
    ],
)
def test_the_threat_the_data_and_the_model_are_never_chosen(tmp_path, key, easy, hard):
    for lam, on_easy, on_hard in ((1, -1, -30), (4, -2, -20)):
        tried(tmp_path, lam, [on_easy], **easy)
        tried(tmp_path, lam, [on_hard], **hard)
    found = winners(tmp_path, key, "mode.lam")
    assert len({value for value, _ in found}) == len({lam for _, lam in found}) == len(found) == 2


def test_a_setting_counts_with_its_strongest_attack_and_wins_under_all(tmp_path):
    for lam, greedy, random in ((1, -30, -1), (4, -20, -19)):
        tried(tmp_path, lam, [greedy])
        tried(tmp_path, lam, [random], attack="random")
        parts = {"mode_": {"lam": lam}, "model": {"sums": 1}}
        about = {"model_sha256": repr(["regularized", 0, parts["model"], parts["mode_"]])}
        write(tmp_path, "regularized", 0, "none", AttackKind(), {"valid/ll": 0}, {}, about, **parts)
    assert winners(tmp_path, "attack", "mode.lam") == {("greedy", 4), ("random", 4), ("none", 4)}


def test_a_training_budget_is_a_setting_only_beside_the_attacks_own(tmp_path):
    for h in (1, 3):
        flipped(tmp_path / "attacked", "robust", 0, -1, valid=-h, mode_={"h": h})
        metrics = {"valid/ll": -h}
        write(tmp_path / "clean", "robust", 0, "none", AttackKind(), metrics, {}, mode_={"h": h})
    assert winners(tmp_path / "attacked", "mode.h") == {(1,)}
    assert winners(tmp_path / "clean", "mode.h", metric="valid/ll") == {(1,), (3,)}


def test_a_setting_that_lacks_a_seed_cannot_win_and_equals_go_by_size(tmp_path, capsys):
    tried(tmp_path, 1, [-1, -1])
    tried(tmp_path, 2, [-0.1, -0.2, -4.3], sums=9)
    tried(tmp_path, 3, [-4.3, -0.2, -0.1], sums=2)
    tried(tmp_path, 4, [-1, -1, -math.inf])
    assert winners(tmp_path) == {(3,)}
    assert "1 lacked a seed" in reported(tmp_path, capsys, "--select", METRIC)[0]
    terminal, _ = reported(tmp_path, capsys, "--select", "valid/certified_ll")
    assert "no choice, since its cells lack valid/certified_ll" in terminal


def test_a_classifier_that_always_says_the_same_does_not_win_by_robustness(tmp_path):
    for weight, clean, attacked in ((0.1, 0.6, 0.6), (0.9, 0.9, 0.5)):
        metrics = {"valid/accuracy": clean, "valid/majority": 0.6}
        metrics |= {"valid/attacked_accuracy": attacked}
        metrics |= {"clean/accuracy": 1.5 - clean, "clean/majority": 0.6}  # the other way round
        about, mode = {"valid_rows": 100}, {"weight": weight}
        write(tmp_path, "hybrid", 0, "pgd", BOUNDED, metrics, {}, about, mode_=mode)
    assert winners(tmp_path, "mode.weight", metric="valid/attacked_accuracy") == {(0.9,)}


def test_sweeps_that_differ_in_select_choose_nothing(tmp_path, capsys):
    for lam, metric in enumerate((METRIC, "valid/ll")):
        tried(folder := tmp_path / str(lam), lam, [-lam])
        Manifest(None, "laptop", [], "2019", {}, {}, Selection(metric)).write(folder)
    assert winners(tmp_path, metric=None) == {(0,), (1,)}
    assert "differ in select" in reported(tmp_path, capsys)[0]


def test_the_caption_says_when_a_choice_lacks_cells(tmp_path, capsys):
    for lam in (1, 2, 3):
        tried(tmp_path, lam, [-lam])
    caution, latex = "Failed or pending cells took no part", tmp_path / "comparison.tex"
    reported(tmp_path, capsys, "--select", METRIC)
    assert caution not in latex.read_text()
    cell = read_cells(tmp_path)[0]
    replace(cell.record, status="failed", error="no good", metrics={}).write(cell.folder)
    reported(tmp_path, capsys, "--select", METRIC)
    assert caution in latex.read_text()
