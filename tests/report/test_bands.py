"""Proofs in a report, on made-up rows whose answers can be counted by hand."""

import math

import numpy as np
import pytest
from scipy import stats

import pcbench
from pcbench.errors import PcbenchError
from pcbench.report.overview.band_chart import draw_bands
from pcbench.report.overview.bands import Bracket, bands_in
from pcbench.report.overview.comparison import panels
from pcbench.report.overview.contests import contests
from pcbench.report.overview.parting import parted, partings_of, sampling_error
from pcbench.report.overview.ranking import entrants, rank
from pcbench.report.studies import certified
from pcbench.report.studies.outputs import build_output
from pcbench.report.studies.study import Study
from pcbench.report.warnings import warnings_of
from pcbench.results.best_attack import best_attacks
from pcbench.results.cells import read_cells
from pcbench.results.kinds import Kinds
from pcbench.results.manifest import Manifest
from pcbench.results.record import Record
from tests.report.made_up import PROOF, ROWS, attacked, proved, reported
from tests.report.test_report import HOSTILE, Page

COUNTS = {"eps": None, "norm": None, "h": 2}


def alike(root, mode, radius, distance, seed=0, rows=ROWS, **parts):
    return proved(root, mode, seed, [radius] * rows, [distance] * rows, **parts)


def bands_of(root):
    return bands_in(panels(read_cells(root)))


def answer(root):
    (parting,) = partings_of(bands_of(root), ())
    return parting.answers[0]


def test_a_band_is_the_mean_over_seeds_of_the_rows_beyond_each_budget(tmp_path):
    random, seeds = np.random.default_rng(0), []
    for seed, rows in enumerate([150, 190]):
        distance = np.append(random.random(rows - 1), math.inf)
        seeds.append((0.6 * distance, distance))
        proved(tmp_path, "a", seed, *seeds[-1])
    (bands,) = bands_of(tmp_path)
    budgets, (edges,) = bands.curves()
    for edge, both in zip(edges, zip(*seeds, strict=True), strict=True):
        counts = [sum(value > budget for value in np.concatenate(both)) for budget in budgets]
        assert edge == pytest.approx(np.array(counts) / (2 * ROWS))


def test_counts_of_changes_have_a_band_of_their_own_in_steps(tmp_path):
    alike(tmp_path, "a", 2, 3, threat=COUNTS)
    alike(tmp_path, "a", 2, 3)
    norm, counts = bands_of(tmp_path)
    assert (counts.axis, norm.axis) == ("changed bits and categories", "ℓ2 budget")
    budgets, (edges,) = counts.curves()
    assert [budgets.tolist(), *edges.tolist()] == [[0, 1, 2, 3], [1, 1, 0, 0], [1, 1, 1, 0]]
    outline, _ = draw_bands(counts).areas[0]
    assert (np.diff(outline, axis=0) == 0).any(1).all()


def test_without_the_store_a_band_has_the_recorded_budgets_and_no_verdict(tmp_path):
    for mode, radius in ("a", 1.5), ("b", 0.1):
        (alike(tmp_path, mode, radius, 2 * radius) / "s.npz").unlink()
    budgets, (edges, _) = bands_of(tmp_path)[0].curves()
    assert [budgets.tolist(), *edges.tolist()] == [[1, 2, 12], [1, 0, 0], [1, 1, 0]]
    assert answer(tmp_path).startswith("No verdict. The store's files are missing.")


@pytest.mark.parametrize(
    ("ours", "theirs", "threat", "words"),
    [
        ((0.8, 0.9), (0.1, 0.23449), {}, "budgets of 0.235 to 0.799."),
        ((math.inf, math.inf), (0.1, 0.25), {}, "budgets of 0.25 or more."),
        ((5, 6), (1, 2), COUNTS, "2 to 4 changes."),
        ((3, 3), (2, 2), COUNTS, "2 changes."),
    ],
)
def test_the_verdict_names_only_budgets_where_the_bands_part(tmp_path, ours, theirs, threat, words):
    alike(tmp_path, "b", *ours, threat=threat)
    alike(tmp_path, "a", *theirs, threat=threat)
    assert answer(tmp_path) == f"b is provably more robust than a at {words}"


def test_a_better_proof_alone_ranks_nothing(tmp_path):
    alike(tmp_path, "tight", 0.9, 0.95)
    alike(tmp_path, "loose", 0.1, 0.9)
    assert answer(tmp_path).startswith("The bands overlap")


def test_one_seed_that_overlaps_is_enough(tmp_path):
    for seed, radius in enumerate([0.9, 0.9, 0.9, 0.2]):
        alike(tmp_path, "a", radius, 1, seed)
        alike(tmp_path, "b", 0.1, 0.2, seed)
    assert answer(tmp_path).startswith("The bands overlap")


@pytest.mark.parametrize(("ahead", "parts"), [(41, False), (42, True)])
def test_a_lead_must_exceed_the_sampling_error(tmp_path, ahead, parts):
    distances = [1] * ahead + [0.1] * (ROWS - ahead)
    proved(tmp_path, "a", 0, distances, distances)
    alike(tmp_path, "b", 0.1, 0.1)
    assert ("provably" in answer(tmp_path)) == parts


def test_the_margin_is_that_of_smirnovs_exact_test():
    margin = sampling_error(Bracket(0.8, np.ones(800), np.ones(800)), modes=5)
    assert 0 < margin - stats.ksone.isf(0.05 / 10, 1000) < 0.001


def test_equal_modes_with_exact_proofs_seldom_part():
    random = np.random.default_rng(0)

    def mode():
        distances = np.sort(random.random(30))
        return [Bracket(random.binomial(60, 0.8) / 60, distances, distances)]

    assert sum(bool(parted([mode(), mode(), mode()])) for _ in range(300)) <= 15


def test_the_majority_class_and_other_code_win_nothing(tmp_path):
    alike(tmp_path, "constant", math.inf, math.inf, rows=60)
    alike(tmp_path, "a", 0.1, 0.1)
    assert answer(tmp_path).startswith("No verdict. Fewer than two modes")
    alike(tmp_path, "b", 0.1, 0.1)
    assert answer(tmp_path).startswith("The bands overlap")
    alike(tmp_path, "c", 9, 9, provenance={"attack_code": "other"})
    assert answer(tmp_path).startswith("No verdict. The cells were made by different code")


@pytest.mark.parametrize("threat", [{"eps": 2}, COUNTS])
def test_attacks_rank_a_proofs_cells_by_the_points_found_within_its_budget(tmp_path, threat):
    for seed in range(3):
        proved(tmp_path, "tight", seed, [1, 2, 2, 3] * 50, [1, 2, 2, 3] * 50, threat)
        proved(tmp_path, "loose", seed, [1] * 200, [2, 3, 4, 5] * 50, threat)
    (contest,) = contests(panels(read_cells(tmp_path)))
    standings = rank(contest, entrants(contest))
    assert [(own.name, own.attacked) for own in standings] == [("loose", 0.75), ("tight", 0.25)]


def test_a_proofs_points_join_other_attacks_at_their_true_distance(tmp_path):
    proved(tmp_path, "a", 0, [0.1] * 200, [0.2, 0.7, 0.9, 2] * 50)
    attacked(tmp_path, "a", 0, [3, 0.4, 3, 3] * 50)
    attacked(tmp_path, "a", 0, [math.inf] * 200, "pgd", attack_={"eps": 1})
    summary = pcbench.results(tmp_path, summary=True).set_index(["attack", "metric"])["mean"]
    assert summary["best of certify, near", "attacked/accuracy"] == 0.5
    assert summary["best of certify, near, pgd", "attacked/accuracy"] == 0.25
    assert summary["closest of certify, near", "distance/median"] == pytest.approx(0.65)


def test_proofs_alone_are_not_joined_across_budgets_or_in_counts(tmp_path):
    for threat in {"eps": 1}, {"eps": 2}, COUNTS, COUNTS | {"passes": 9}:
        alike(tmp_path, "a", 1, 2, threat=threat)
    assert best_attacks(read_cells(tmp_path)) == ([], [])


def test_a_point_within_a_proven_radius_is_reported(tmp_path):
    folder = alike(tmp_path, "a", 1, 2)
    attacked(tmp_path, "a", 0, {3: 0.9, 4: 1, 5: math.inf}, right=ROWS)
    attacked(tmp_path, "a", 0, [0.1] * ROWS, threat={"units": "range"})
    (warning,) = warnings_of(read_cells(tmp_path))[folder]
    assert warning.startswith("near fools the model within the proven radius on 1 of 3 rows.")


def test_the_page_and_the_terminal_have_the_verdict_and_names_stay_text(tmp_path, capsys):
    for threat in {}, COUNTS:
        alike(tmp_path, HOSTILE, 5, 6, threat=threat)
        alike(tmp_path, "b", 1, 2, threat=threat)
    for text in reported(tmp_path, capsys):
        assert f"{HOSTILE} is provably more robust than b at budgets of 2 to 4.99." in text
        assert "radius" in text
    tags = [tag for tag, _ in Page(tmp_path).tags]
    assert "script" not in tags
    assert tags.count("polygon") == 8  # a band and its key, for two modes under two threats


def study_of(folder, cells, kind=PROOF):
    """`cells` holds settings, and a ratio or None if unfinished."""
    planned = {}
    for number, (settings, ratio) in enumerate(cells):
        cell = {"model": "rat_small", "mode": "certified", "attack": "certify", "norm": "l2"}
        cell = planned[str(number)] = cell | {"seed": 0, "attack.eps": 0.3} | settings
        if ratio is not None:
            metrics = {"clean/accuracy": 0.9, "clean/majority": 0.5, "certified/ratio": ratio}
            metrics |= {"certified/accuracy": 0.6, "attacked/accuracy": 0.7}
            Record("ok", cell, {}, {"written": "2020"}, metrics=metrics).write(folder / str(number))
    kinds = dict.fromkeys(planned, Kinds(kind))
    Manifest("study-certified", "laptop", [], "2019", planned, kinds).write(folder)
    return Study.read(folder)


def test_the_study_averages_tables_alone_and_credits_matching_figures(tmp_path):
    pixels = {"model": "prototypes", "attack.eps": 1.58, "threat.units": "range"}
    cells = [
        ({"dataset": "wdbc"}, 0.5),
        ({"dataset": "wdbc", "seed": 1}, 0.7),
        ({"dataset": "robot"}, 1.0),
        ({"dataset": "wdbc", "mode": "robust"}, 0.2),
        ({"dataset": "robot", "mode": "robust"}, None),
        ({"dataset": "mnist", "model": "conv_small", "attack.eps": 1.58}, 0.1),
        ({"dataset": "mnist", **pixels}, 0.1),
        ({"dataset": "fashion_mnist", **pixels}, 0.1),
    ]
    study = study_of(tmp_path, cells)
    finished, unfinished = certified.tightness(study).rows
    assert finished[3:] == pytest.approx([0.6, 1, 0.8])
    assert unfinished[3:] == [0.2, None, None]
    table = certified.accuracy(study)
    mnist, *others = table.rows
    assert mnist[4:] == [0.9, 0.6, 0.7, 0.1, "nearest prototypes 0.730; GloRo 0.628"]
    assert not any(row[-1] for row in others)
    assert "sokcertifiedrobustness" in table.caption
    assert len(set(build_output(study))) == 6


def test_the_study_refuses_other_attacks(tmp_path):
    with pytest.raises(PcbenchError, match="only attack=certify"):
        certified.accuracy(study_of(tmp_path, [({"dataset": "wdbc"}, None)], Kinds().attack))
