"""The thesis's tables and figures, on made-up records whose answers SciPy can check."""

import subprocess
from importlib import import_module
from itertools import product

import numpy as np
import pytest
from scipy import stats

from pcbench.errors import PcbenchError
from pcbench.report.statistics import wilson
from pcbench.report.studies import defences
from pcbench.report.studies.outputs import OUTPUTS
from pcbench.report.studies.study import Study
from pcbench.report.studies.thesis import (
    corruption_figures,
    distance_figures,
    distance_tables,
    model_tables,
)
from pcbench.report.warnings import condensed
from pcbench.results.manifest import Manifest
from pcbench.results.record import Record
from tests.support.commands import ROOT, kinds_of, options

CELL = {"dataset": "wdbc", "model": "rat_tabular", "attack": "hsj", "norm": "l2", "seed": 0}
CELL |= {"model.depth": 2, "mode": "generative"}


def study_of(folder, name, cells):
    """`cells` holds (settings, metrics or None if unfinished, distances by test row)."""
    planned, kinds = {}, {}
    for number, (settings, metrics, distances) in enumerate(cells):
        cell = planned[str(number)] = CELL | settings
        kind = kinds[str(number)] = kinds_of(cell["mode"], cell["attack"])
        if metrics is not None:
            provenance = {"written": "2020", "test_rows": 100, "train_rows": 70, "epochs": 1}
            provenance |= {"model_sha256": number, "data_sha256": ""}
            record = Record(
                "ok", cell, {}, provenance, samples_path="s.npz", metrics=metrics, kinds=kind
            )
            record.write(folder / str(number))
            arrays = {"indices": list(distances), "distance": list(distances.values())}
            np.savez(folder / str(number) / "s.npz", **arrays)
    Manifest(name, "laptop", [], "2019", planned, kinds).write(folder)
    return Study.read(folder)


def rows_of(document):
    return [dict(zip(document.headings, row, strict=True)) for row in document.rows]


def test_rows_are_paired_by_index_and_failures_left_out(tmp_path):
    generative = {1: 2.0, 2: 3.5, 3: 9.0, 5: 4.0, 7: np.inf}
    discriminative = {0: 50.0, 1: 1.0, 2: 1.5, 5: 3.5, 7: 1.0}
    cells = [
        ({"mode": "generative"}, {"attack/success_rate": 0.8}, generative),
        ({"mode": "discriminative"}, {"attack/success_rate": 1.0}, discriminative),
        ({"mode": "baseline"}, {}, dict.fromkeys(range(9), 1.0)),
        ({"mode": "generative", "norm": "linf"}, None, None),
    ]
    study = study_of(tmp_path, "thesis-fig-5.5", cells)
    row, unfinished = rows_of(distance_tables.tests_over_rows(study))
    peer = stats.ttest_rel([2, 3.5, 4], [1, 1.5, 3.5])
    expected = [3, peer.statistic, peer.pvalue, 2 * peer.pvalue, *peer.confidence_interval(), 0.8]
    columns = ["rows", "t", "p", "p, corrected", "low", "high", "success, generative"]
    assert [row[column] for column in columns] == pytest.approx(expected)
    assert unfinished["difference"] is None

    l2, linf = distance_figures.images(study).axes
    drawn = [bar.lines[0].get_xdata()[0] for bar in l2.containers]
    assert drawn == pytest.approx([np.mean([49, 0, 0.5, 2.5, 0]), np.mean([1, 2.5, 8, 3])])
    assert [text.get_text().strip() for text in linf.texts] == ["missing"] * 2


def test_table_5_1_takes_one_value_from_each_pair_of_models(tmp_path):
    random, cells, means = np.random.default_rng(0), [], {"generative": [], "discriminative": []}
    for dataset, depth, mode in product(["wdbc", "robot"], [2, 3], means):
        distances = random.random(5) + 2 * (mode == "generative")
        means[mode].append(distances.mean())
        place = {"dataset": dataset, "model.depth": depth, "mode": mode}
        cells.append((place, {}, dict(enumerate(distances))))
        # A step of fixed length differs only by rounding, which is no effect.
        steps = {0: 0.3 + (mode == "generative") * 1e-8 * depth}
        cells.append((place | {"attack": "fgm"}, {}, steps))
    hsj, fgm = rows_of(
        distance_tables.tests_over_tables(study_of(tmp_path, "thesis-table-5.1", cells))
    )
    assert hsj["t"] == pytest.approx(stats.ttest_rel(*means.values()).statistic, rel=1e-3)
    assert (hsj["pairs"], hsj["significant"], hsj["difference, thesis"]) == (4, "yes", 0.279)
    assert (fgm["difference"], fgm["rows a pair"], hsj["rows a pair"]) == (0, "1", "5")
    assert np.isnan(fgm["significant"])


def test_cells_that_differ_in_another_setting_are_refused(tmp_path):
    cells = [({"optimizer.lr": lr}, {}, {0: 1.0}) for lr in (0.1, 0.2)]
    with pytest.raises(PcbenchError, match=r"differ in optimizer\.lr"):
        distance_tables.tests_over_tables(study_of(tmp_path, "thesis-table-5.1", cells))


def test_appendix_c_weighs_datasets_alike_and_has_no_mean_while_cells_are_missing(tmp_path):
    def cell(dataset, depth, accuracy):
        metrics = {"clean/accuracy": accuracy, "clean/joint_ll": -3.0, "model/parameters": 9}
        return {"dataset": dataset, "model.depth": depth}, accuracy and metrics, {}

    cells = [cell("wdbc", 2, 0.9), cell("wdbc", 3, 0.7), cell("authent", 2, 0.5)]
    first, *_, mean = rows_of(
        model_tables.tabular_accuracy(study_of(tmp_path, "thesis-table-C", cells))
    )
    assert (first["loss"], first["accuracy, thesis"]) == (3, 0.977)
    assert (mean["accuracy"], mean["accuracy, thesis"]) == pytest.approx((0.65, 0.9885))
    study = study_of(tmp_path, "thesis-table-C", [*cells, cell("robot", 2, None)])
    assert rows_of(model_tables.tabular_accuracy(study))[-1]["accuracy"] is None


def test_the_grid_search_chooses_by_validation_accuracy_then_by_size(tmp_path):
    cells = [
        (
            {"model.repetitions": size, "model.leaves": 1, "model.sums": 1},
            {"model/parameters": size, "valid/accuracy": valid, "clean/accuracy": test},
            {},
        )
        for size, valid, test in [(30, 0.8, 0.8), (20, 0.8, 0.1), (10, 0.7, 0.99)]
    ]
    (row,) = rows_of(model_tables.grid_search(study_of(tmp_path, "thesis-grid-search", cells)))
    assert (row["tried"], row["repetitions"], row["test"]) == (3, 20, 0.1)


def test_noise_figures_average_the_depths(tmp_path):
    cells = [
        (
            {"attack": "noise", "model.depth": depth},
            {"corrupted/accuracy_1": value, "corrupted/relative_accuracy_1": 2 * value},
            {},
        )
        for depth, value in ((2, 0.2), (3, 0.4))
    ]
    study = study_of(tmp_path, "thesis-fig-5.1", cells)
    figures = corruption_figures.absolute_noise(study), corruption_figures.relative_noise(study)
    assert [own.axes[0].lines[0].get_ydata()[0] for own in figures] == pytest.approx([0.3, 0.6])


def test_defences_are_compared_on_shared_rows_with_one_value_a_seed(tmp_path):
    gains, cells = [1.0, 2.0, 6.0], []
    for seed, gain in enumerate(gains):
        for mode, accuracy, distances in [
            ("discriminative", 1.0, {0: 1.0, 1: 1.0}),
            ("generative", 0.5, {1: 2.0, 2: 50.0}),
            ("robust", 0.8, {1: 2.0 + gain, 3: np.inf}),
        ]:
            place = {"mode": mode, "seed": seed, "attack": "min_norm"}
            cells.append((place, {"clean/accuracy": accuracy}, distances))
    study = study_of(tmp_path, "study-defences", cells)
    rows = {row["mode"]: row for row in rows_of(defences.table(study))}
    margin = stats.ttest_1samp(gains, 0).confidence_interval().high - 3
    assert rows["robust"]["farther than generative"] == f"3.000 ± {margin:.3f}"
    assert rows["robust"]["farther than discriminative"] == f"4.000 ± {margin:.3f}"
    assert rows["generative"]["clean accuracy"] == "0.500 ± 0.000"

    curves = [line.get_ydata() for line in defences.figure(study).axes[3].lines]
    # A row on which the attack failed stays right at every budget.
    ends = sorted((curve[0], curve[-1]) for curve in curves)
    np.testing.assert_allclose(ends, [(0.5, 0), (0.8, 0.4), (1, 0)])


@pytest.mark.parametrize("name", [name for name in OUTPUTS if name.startswith("thesis")])
def test_an_output_builds_before_any_cell_has_finished(tmp_path, name):
    attack = {"3.1": "mnist_c", "5.2": "mnist_c", "5.1": "noise", "E.1": "noise"}
    attack = attack.get(name.removeprefix("thesis-fig-"), "hsj")
    study = study_of(
        tmp_path, name, [({"attack": attack, "attack.source": "generated"}, None, None)]
    )
    for builder in OUTPUTS[name]:
        module, _, function = builder.rpartition(".")
        output = getattr(import_module(f"pcbench.report.studies.{module}"), function)(study)
        text = output.caption if "tables." in builder else output.get_supxlabel().replace("\n", " ")
        assert "0 of 1 cells finished" in text
        assert ("not the official archive" in text) == (attack == "mnist_c")


def test_every_output_has_an_experiment_and_a_make_target():
    listed = subprocess.check_output(["make", "-s", "help"], cwd=ROOT, text=True).split()
    assert set(OUTPUTS) == set(options("experiment")) - {"demo", "compare", "harden"}
    assert set(OUTPUTS) <= set(listed)


@pytest.mark.parametrize("right", [0, 7, 20])
def test_wilsons_interval(right):
    peer = stats.binomtest(right, 20).proportion_ci(method="wilson")
    assert wilson(right / 20, 20) == pytest.approx(peer)


def test_warnings_that_differ_in_numbers_become_one():
    warnings = ["After 3 of 9 epochs.", "Other.", "After 12 of 9 epochs."]
    assert condensed(warnings) == ["In 2 cells: After 3–12 of 9 epochs.", "In 1 cell: Other."]


def test_a_model_that_learnt_nothing_or_lost_its_samples_enters_no_comparison(tmp_path):
    scores = {"clean/majority": 0.6, "attack/success_rate": 1.0}
    cells = [
        ({"dataset": name, "mode": mode}, scores | {"clean/accuracy": accuracy}, {0: far, 1: far})
        for name, generative in (("wdbc", 0.9), ("robot", 0.6), ("jungle", 0.9))
        for mode, accuracy, far in (("generative", generative, 2), ("discriminative", 0.9, 1))
    ]
    study_of(tmp_path, "thesis-table-5.1", cells)
    (tmp_path / "4/s.npz").write_bytes(b"PK")
    (row,) = rows_of(distance_tables.tests_over_tables(Study.read(tmp_path)))
    assert (row["pairs"], row["difference"]) == (1, 1)
