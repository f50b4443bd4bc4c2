"""The sentences that open a report, on made-up records."""

import math

import numpy as np
import pytest
from scipy import stats

import pcbench
from pcbench.report.overview import verdicts
from pcbench.report.overview.comparison import panels
from pcbench.report.overview.contests import contests
from pcbench.report.overview.row_scores import row_scores
from pcbench.results.best_attack import best_attacks
from pcbench.results.cells import read_cells
from pcbench.results.kinds import AttackKind
from tests.report.made_up import FLIPS, ROWS, attacked, reported, write

SEEDS = range(3)


def holding(count, of=180):
    """Distances of the rows that are right, of which `count` withstand a budget up to 1."""
    return [1.5] * count + [0.1] * (of - count)


def sweep(root, seeds=SEEDS, parts=(), **modes):
    for mode, distances in modes.items():
        for seed in seeds:
            attacked(root, mode, seed, distances, **dict(parts))


def test_the_report_opens_with_the_most_robust_mode_its_threat_and_its_cost(tmp_path, capsys):
    parts = {"attack_": {"h": 1}, "threat": {"fixed": ["sex", "age"], "units": {"fare": 10}}}
    sweep(tmp_path, parts=parts, plain=holding(40, of=190))
    sweep(tmp_path, parts=parts | {"mode_": {"eps": 0.5, "norm": "l2"}}, tough=holding(140))
    for shown in reported(tmp_path, capsys):
        assert shown.index("The most robust mode is tough, ahead of plain.") < shown.index("seeds")
        assert "accuracy of tough is 70.0%, against 20.0% for plain: a lead of 50.0 ±" in shown
        assert "clean accuracy is 90.0%, 5.0 points below that of plain" in shown
        assert "at most 1 bit or category and move the numbers by at most 0.5 in ℓ2" in shown
        assert "the one that modes were trained for" in shown
        assert shown.count("sex and age fixed; a distance of 1 is 10 of fare") == 2  # and the panel


def test_the_cost_has_mcnemars_interval_and_gaps_explain_an_absent_baseline(tmp_path, capsys):
    for mode, right, left in (("plain", 190, 40), ("tough", 180, 140)):
        parts = {"samples": {"test_correct": np.arange(ROWS) < right}, "provenance": {"gaps": True}}
        sweep(tmp_path, parts=parts, **{mode: holding(left, of=right)})
    margin = stats.t.ppf(0.975, ROWS - 1) * math.sqrt(10) / ROWS + 1 / ROWS
    for shown in reported(tmp_path, capsys):
        assert f"90.0%, 5.0 ± {100 * margin:.1f} points below that of plain" in shown
        assert "There is no neural baseline: the table has missing values" in shown


def test_a_few_rows_do_not_part_modes_that_have_no_spread_over_seeds(tmp_path, capsys):
    sweep(tmp_path / "two", first=holding(101), second=holding(100))
    shown, _ = reported(tmp_path / "two", capsys)
    assert "The modes cannot be told apart: first and second are tied." in shown
    assert "at most 0.3 in ℓ2 (in standard deviations). This budget is the default" in shown
    sweep(tmp_path / "two", third=holding(10))
    assert (
        "first and second are tied at the top, and third is behind" in reported(tmp_path, capsys)[0]
    )


def test_a_mode_gains_nothing_by_getting_few_rows_right(tmp_path, capsys):
    sweep(tmp_path, timid=[9.0] * 80, able=holding(150), idle=[math.inf] * 60)
    shown, _ = reported(tmp_path, capsys)
    assert "The most robust mode is able, ahead of timid." in shown
    assert "Not ranked: idle (no better than the majority)" in shown


def test_a_winner_below_the_majority_is_said_to_be(tmp_path, capsys):
    sweep(tmp_path, first=holding(50), second=holding(0))
    assert "no mode beats always naming the commonest class" in reported(tmp_path, capsys)[0]


@pytest.mark.parametrize(
    ("seeds", "distances", "parts", "reason"),
    [
        ([0], holding(0), {}, "at least 3 finished seeds"),
        ([1, 2, 3], holding(0), {}, "at least 3 finished seeds"),
        (SEEDS, [0.1] * 60, {}, "better than naming the majority"),
        (SEEDS, holding(0), {"provenance": {"training_code": "new"}}, "different code"),
        (SEEDS, holding(0), {"provenance": {"data_sha256": "new"}}, "different code"),
        (SEEDS, holding(0), {"threat": {"fixed": ["sex"]}}, "the same threat"),
        (SEEDS, holding(0), {"threat": {"units": "range"}}, "the same threat"),
        (SEEDS, holding(0), {"attack_": {"h": 2}}, "the same threat"),
        (SEEDS, holding(0), {"attack": "other"}, "the same attack"),
    ],
)
def test_what_cannot_be_compared_gets_no_verdict(tmp_path, capsys, seeds, distances, parts, reason):
    sweep(tmp_path, first=holding(170))
    sweep(tmp_path, seeds, parts, second=distances)
    for shown in reported(tmp_path, capsys):
        assert "No verdict for rat on birds.csv." in shown
        assert reason in shown
        assert "most robust" not in shown


def test_one_verdict_counts_each_row_with_its_best_attack(tmp_path, capsys):
    sweep(tmp_path, masked=holding(170), honest=holding(120))
    bounded = {"attack": "within", "attack_": {"eps": 0.5}}
    sweep(tmp_path, parts=bounded, masked=[math.inf] * 20 + [0.5] * 160, honest=[math.inf] * 180)
    sweep(tmp_path, parts=bounded, spared=[math.inf] * 180)
    shown, _ = reported(tmp_path, capsys)
    assert shown.count("most robust") == 1
    assert "honest is 60.0%, against 10.0% for masked" in shown
    assert "(each row's best of near, within) may move the numbers by at most 0.5" in shown
    assert "spared (no result under this attack)" in shown


def test_the_rows_scores_of_sampled_attacks_add_up_to_the_tables_figure(tmp_path):
    random = np.random.default_rng(0)
    wide, few = random.permutation(ROWS)[:60], random.permutation(ROWS)[:50]
    found = {row: random.choice([0.4, math.inf]) for row in sorted(wide)}
    attacked(tmp_path, "plain", 0, found, "within", right=150, attack_={"eps": 0.4})
    attacked(tmp_path, "plain", 0, {row: 2 * random.random() for row in sorted(few)}, right=150)
    cells = read_cells(tmp_path)
    (contest,) = contests(panels([*best_attacks(cells)[0], *cells]))
    score = row_scores(contest, contest.first).mean()
    assert score == pytest.approx(contest.first.metrics["attacked/accuracy"])


def test_densities_are_ranked_by_their_attacked_likelihood(tmp_path, capsys):
    rows = np.random.default_rng(0).normal(size=50)
    for mode, clean, found in (("plain", -5, -20), ("tough", -6, -9)):
        for seed in SEEDS:
            samples = {"indices": seed + 3 * np.arange(50), "found": found + rows - rows.mean()}
            metrics = {"clean/ll": clean, "attacked/ll": found}
            write(tmp_path, mode, seed, "flip", FLIPS, metrics, samples, attack_={"h": 2})
    shown, _ = reported(tmp_path, capsys)
    assert "The most robust mode is tough" in shown
    assert "log-likelihood of tough is -9.00 nats, against -20.00 nats" in shown
    assert "1.00 nats below that of plain" in shown


def test_a_network_without_a_likelihood_is_ranked_beside_circuits_on_bits(tmp_path, capsys):
    for mode, left in (("network", 50), ("circuit", 150)):
        metrics = {"clean/accuracy": 0.9, "attack/clean_accuracy": 0.9}
        metrics |= {"attacked/accuracy": left / ROWS}
        metrics |= {"clean/ll": -1, "attack/clean_ll": -2, "attacked/ll": -3} if left > 50 else {}
        rows = np.arange(ROWS)
        samples = {"indices": rows, "y": np.ones(ROWS), "predicted": rows < left}
        for seed in SEEDS:
            for h in (1, 2):
                budget = {"h": h, "transfers": "clean/ll" in metrics}
                write(tmp_path, mode, seed, "flip", FLIPS, metrics, samples, attack_=budget)
    shown, _ = reported(tmp_path, capsys)
    assert shown.count("accuracy of circuit is 75.0%, against 25.0% for network") == 2
    assert (tmp_path / "comparison.png").exists()


def test_corruptions_count_with_their_mean(tmp_path, capsys):
    for mode, left in (("plain", [60, 20]), ("tough", [180, 140])):
        samples = {"scored": np.arange(ROWS), "correct": np.arange(ROWS) < np.c_[left]}
        metrics = {"clean/accuracy": 0.9, "attacked/accuracy": np.mean(left) / ROWS}
        for seed in SEEDS:
            write(tmp_path, mode, seed, "noise", AttackKind(), metrics, samples)
    assert "tough is 80.0%, against 20.0% for plain" in reported(tmp_path, capsys)[0]


def test_attacks_of_different_aims_are_never_joined_and_a_join_keeps_h(tmp_path):
    for attack in ("near", "nearer"):
        attacked(tmp_path, "plain", 0, holding(9), attack, attack_={"h": 1})
    budget = {"h": 1, "eps": 0.3, "norm": "l2"}
    for attack in ("flip", "flop"):
        samples = {"indices": [0], "found": [-2], "clean": [-1], "distance": [0]}
        metrics = {"clean/ll": -1, "attacked/ll": -2}
        write(tmp_path, "plain", 0, attack, FLIPS, metrics, samples, attack_=budget)
    table = pcbench.results(tmp_path, summary=True)
    assert {(row.attack, row.setting) for row in table.itertuples() if " of " in row.attack} == {
        ("closest of near, nearer", "h=1 norm=l2"),
        ("best of flip, flop", "h=1 norm=l2 eps=0.3"),
    }


@pytest.mark.parametrize(
    ("harm", "note"),
    [
        (lambda path: path.unlink(), "files are missing"),
        (lambda p: p.write_text("?"), "is damaged"),
    ],
)
def test_a_lost_file_costs_the_verdict_and_no_more(tmp_path, capsys, harm, note):
    sweep(tmp_path, first=holding(170), second=holding(0))
    harm(next(tmp_path.rglob("s.npz")))
    for shown in reported(tmp_path, capsys):
        assert all(words in shown for words in ("No verdict", note, "6 done"))


def test_a_large_folder_gets_only_its_first_verdicts(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(verdicts, "MAX_FILES", 10)
    for path in ("a.csv", "b.csv"):
        sweep(tmp_path, parts={"dataset": {"path": path}}, first=holding(170), second=holding(0))
    shown, _ = reported(tmp_path, capsys)
    assert shown.count("most robust") == 1
    assert "No verdict for rat on b.csv. Report on a smaller folder." in shown


def test_a_mode_is_named_with_the_settings_that_set_it_apart(tmp_path, capsys):
    sweep(tmp_path, parts={"model": {"sums": 2}}, plain=holding(0))
    for eps, left in ((0.2, 80), (0.5, 170)):
        parts = {"model": {"sums": 9}, "mode_": {"eps": eps, "norm": "l2"}}
        sweep(tmp_path, parts=parts, tough=holding(left))
    shown, _ = reported(tmp_path, capsys)
    assert "is tough (mode.eps=0.5 model.sums=9), ahead of tough (mode.eps=0.2" in shown
    assert "at most 0.5 in ℓ2 (in standard deviations). This budget is the largest" in shown
