"""`pcbench-report` and `pcbench.results`, on made-up records."""

import csv
import math
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageColor
from scipy import stats

import pcbench
from pcbench.report.cli import main
from pcbench.report.documents import Document
from pcbench.report.overview.charts import charts
from pcbench.report.overview.comparison import panels
from pcbench.report.overview.drawing import GRID, draw
from pcbench.report.overview.table import panel_text
from pcbench.report.style import colour
from pcbench.results.cells import read_cells
from pcbench.results.kinds import Kinds
from pcbench.results.manifest import Manifest
from pcbench.results.record import Record
from tests.support.commands import command_for, load_data

BITS, NUMBERS = load_data(""), load_data("dataset=digits")
HOSTILE = '=1+1 <script>alert("x")</script> [bold]&_%'


def write(root, arguments, metrics=(), status="ok", provenance=(), **fields):
    cell = command_for(f"attack=greedy {arguments}").cell
    data = NUMBERS if "digits" in arguments else BITS
    cell = cell.model_copy(
        update={"mode": cell.mode.adapt(data), "attack": cell.attack.resolve(data)}
    )
    metrics = dict(metrics) or {"clean/ll": -1.0, "attacked/ll": -2.0}
    provenance = {"written": "2020", "model_sha256": "m", "data_sha256": "d", **dict(provenance)}
    folder = root / cell.folder_name()
    Record(
        status,
        cell.axes(),
        cell.settings(),
        provenance,
        metrics=metrics,
        kinds=cell.kinds(),
        **fields,
    ).write(folder)
    return folder


def only_panel(root):
    (panel,) = panels(read_cells(root))
    return panel


class Page(HTMLParser):
    def __init__(self, root):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed((root / "report.html").read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def test_only_seeds_are_averaged_and_a_shared_cell_counts_once(tmp_path):
    values = [-1.0, -2.0, -6.0]
    for seed, value in enumerate(values):
        write(tmp_path / "a", f"model.sums=3 seed={seed}", {"clean/ll": value})
    write(tmp_path / "b", "model.sums=3 seed=2", {"clean/ll": values[2]})
    write(tmp_path / "b", "model.sums=4 seed=1", {"clean/ll": -9.0})
    write(tmp_path / "b", "mode=robust mode.h=2 model.sums=3", {"clean/ll": -8.0})
    summary = pcbench.results(tmp_path, summary=True)
    assert summary[["mode", "setting", "seeds", "mean"]].to_numpy().tolist() == [
        ["generative", "h=1 model.sums=3", 3, -3.0],
        ["generative", "h=1 model.sums=4", 1, -9.0],
        ["robust", "h=1 mode.h=2 model.sums=3", 1, -8.0],
    ]
    interval = stats.ttest_1samp(values, 0).confidence_interval()
    assert (summary.low[0], summary.high[0]) == pytest.approx(interval)
    assert math.isnan(summary.low[1])
    assert panel_text(only_panel(tmp_path))[1][0][2:] == ["-3.00 ±6.57", "3"]


@pytest.mark.parametrize("origin", ["attack_code", "data_sha256"])
def test_seeds_from_different_code_or_data_are_not_averaged(tmp_path, origin):
    for seed in range(2):
        write(tmp_path, f"seed={seed}", provenance={origin: seed})
    assert only_panel(tmp_path).mixed_code
    assert [len(row.cells) for row in only_panel(tmp_path).rows] == [1, 1]


def test_an_attacked_sample_stands_beside_its_own_clean_score(tmp_path):
    for sample_clean in (-0.5, -1.0):
        write(
            tmp_path, "", {"clean/ll": -1.0, "attacked/ll": -2.0, "attack/clean_ll": sample_clean}
        )
        assert ("sample\nclean ll" in panel_text(only_panel(tmp_path))[0]) == (sample_clean != -1)


@pytest.mark.usefixtures("painted")
def test_the_picture_shows_each_mode_in_its_colour(tmp_path):
    for mode in ("generative", "robust"):
        write(tmp_path, f"mode={mode}")
    main([str(tmp_path)])
    pixels = np.asarray(Image.open(tmp_path / "comparison.png").convert("RGB"))
    own = [ImageColor.getrgb(colour(row.kinds.mode)) for row in only_panel(tmp_path).rows]
    first, second = (np.argwhere((pixels == rgb).all(2))[:, 0] for rgb in own)
    assert first.max() < second.min()
    assert (pixels == 0).all(2).sum() > 100  # its words


def test_an_axis_of_accuracies_ends_at_zero_and_one(tmp_path):
    for seed, accuracy in enumerate((0.3, 0.8)):
        write(tmp_path, f"seed={seed}", {"clean/accuracy": accuracy, "attacked/accuracy": 0.1})
    (chart,) = charts(only_panel(tmp_path))
    ticks = [float(text.words) for text in draw(chart).texts if " " not in text.words]
    assert (min(ticks), max(ticks)) == (0, 1)


def test_an_unfinished_sweep_has_a_status_a_table_and_a_page(tmp_path, capsys):
    done = write(tmp_path, "", provenance={"written": "2022"}, warnings=["too short"])
    failed = write(tmp_path, "seed=1", status="failed", provenance={"written": "2022"}, error="nan")
    stale, damaged = write(tmp_path, "seed=2"), write(tmp_path, "seed=3")
    (damaged / "result.json").write_text('{"format": 1, "sta')
    write(tmp_path, "seed=9", status="failed", error="of an earlier command")
    folders = (done, failed, stale, damaged, tmp_path / "queued")
    cells = {
        path.name: command_for(f"seed={seed}").cell.axes() for seed, path in enumerate(folders)
    }
    Manifest(None, "laptop", [], "2021", cells, dict.fromkeys(cells, Kinds())).write(tmp_path)

    main([str(tmp_path)])
    for shown in (capsys.readouterr().out, Page(tmp_path).text):
        assert "1 done, 2 failed, 2 pending" in shown
        assert all(words in shown for words in ("too short", failed.name, "is damaged", "-2.00"))
    table = pcbench.results(tmp_path)
    assert table.status.tolist() == ["done", "failed", "pending", "failed", "pending"]
    assert table["attacked/ll"].dropna().tolist() == [-2]
    saved = pd.read_csv(tmp_path / "results.csv")
    assert list(saved.columns) == list(table.columns)
    pd.testing.assert_series_equal(saved["attacked/ll"], table["attacked/ll"])


def test_a_sweep_that_has_only_begun_has_a_report_and_an_empty_folder_has_none(tmp_path, capsys):
    with pytest.raises(SystemExit, match="There is no result"):
        main([str(tmp_path)])
    Manifest(None, "laptop", [], "2021", {"a": command_for("").cell.axes()}, {"a": Kinds()}).write(
        tmp_path
    )
    main([str(tmp_path)])
    assert "0 done, 0 failed, 1 pending" in capsys.readouterr().out


def test_users_text_stays_text(tmp_path, capsys):
    folder = write(tmp_path, "", warnings=[HOSTILE])
    record = Record.read(folder / "result.json")
    record.cell["dataset"] = HOSTILE
    record.write(folder)
    write(tmp_path, "seed=1", status="failed", error=HOSTILE)
    main([str(tmp_path)])
    page = Page(tmp_path)
    assert page.text.count(HOSTILE) == 3
    assert "script" not in {tag for tag, _ in page.tags}
    assert capsys.readouterr().out.count("[bold]") == 3
    assert HOSTILE in pcbench.results(tmp_path).dataset.tolist()

    Document("", ["name"], [[HOSTILE], [-1.5]]).save(tmp_path / "table-1.1")
    assert r"\textless{}script" in (tmp_path / "table-1.1.tex").read_text()
    for name in ("results", "summary", "table-1.1"):
        rows = csv.reader((tmp_path / f"{name}.csv").read_text().splitlines())
        entries = [entry for row in rows for entry in row]
        assert f"'{HOSTILE}" in entries
        assert HOSTILE not in entries
        assert not any(entry.startswith("'-") for entry in entries)


def test_the_page_is_self_contained_and_flags_a_weak_attack(tmp_path):
    x = np.random.default_rng(0).random((3, 64))
    for attack, distance in (("hsj", 1.0), ("min_norm", math.inf), ("credal", 9)):
        x_adv = x if attack == "credal" else 1 - x  # nothing to show
        metrics = {"clean/accuracy": 0.9, "distance/mean": distance, "distance/median": distance}
        cell, shape = f"dataset=digits attack={attack}", {"image_shape": [8, 8]}
        folder = write(tmp_path, cell, metrics, provenance=shape, samples_path="s.npz")
        np.savez(folder / "s.npz", x=x, x_adv=x_adv, indices=[1, 2, 3], distance=[distance] * 3)
    main([str(tmp_path)])
    page = Page(tmp_path)
    assert "hsj beats min_norm on 3 of 3 rows" in page.text
    assert "∞" in page.text
    links = [value for _, own in page.tags for key, value in own.items() if key in ("src", "href")]
    assert [link[:22] for link in links if link[0] != "#"] == ["data:image/png;base64,"] * 2


def test_lines_follow_the_budget_and_the_noise(tmp_path):
    for mode, slope in (("generative", -5), ("robust", -2)):
        for h in (1, 3):
            write(tmp_path / "h", f"mode={mode} h={h}", {"clean/ll": 0, "attacked/ll": slope * h})
    noisy = {"clean/accuracy": 0.9, "corrupted/accuracy_10": 0.1, "corrupted/accuracy_2": 0.6}
    write(tmp_path / "noise", "attack=noise", noisy)

    def lines(name):
        *_, chart = charts(only_panel(tmp_path / name))
        return chart.steps, {own.mode: [value.mean for value in own.values] for own in chart.series}

    assert lines("h") == (["1", "3"], {"generative": [-5, -15], "robust": [-2, -6]})
    assert lines("noise") == (["0", "2", "10"], {"generative": [0.9, 0.6, 0.1]})
    main([str(tmp_path)])
    lines = [own for tag, own in Page(tmp_path).tags if tag == "polyline"]
    sloping = [own for own in lines if len({p.split(",")[1] for p in own["points"].split()}) > 1]
    assert [own["stroke"] for own in sloping if own["stroke"] != GRID] == [
        "#0072B2",
        "#D55E00",
        "#0072B2",
    ]


def test_a_line_stays_with_one_model_when_the_budgets_are_crossed(tmp_path):
    for trained in (1, 2):
        for attacked in (1, 2):
            metrics = {"clean/ll": 0, "attacked/ll": -10 * trained - attacked}
            write(tmp_path, f"mode=robust mode.h={trained} attack.h={attacked}", metrics)
    *_, chart = charts(only_panel(tmp_path))
    lines = {own.setting: [value.mean for value in own.values] for own in chart.series}
    assert lines == {"mode.h=1": [-11, -12], "mode.h=2": [-21, -22]}


def attacked(root, arguments, distances, accuracy=0.8):
    """A cell with these distances, by test row."""
    found = np.array(list(distances.values()))
    metrics = {"clean/accuracy": accuracy, "clean/majority": 0.5, "attack/samples": len(found)}
    metrics |= {"attack/success_rate": np.isfinite(found).mean(), "distance/accuracy_at_0.2": 0.1}
    metrics |= {"attacked/accuracy": accuracy * np.isinf(found).mean()}
    metrics |= {"distance/mean": found.min(), "distance/median": np.median(found)}
    cell, about = f"dataset=digits {arguments}", {"test_rows": 100, "image_shape": [8, 8]}
    folder = write(root, cell, metrics, provenance=about, samples_path="s.npz")
    x = np.random.default_rng(0).random((len(found), 64))
    np.savez(folder / "s.npz", x=x, x_adv=x, indices=list(distances), distance=found)
    return folder


def summary_of(root, metric):
    table = pcbench.results(root, summary=True).query("metric == @metric")
    return {(row.attack, row.mode, row.setting): row.mean for row in table.itertuples()}


def test_modes_are_compared_by_each_rows_best_attack(tmp_path, capsys):
    no = math.inf
    cells = {
        "mode=generative attack=fgm": {1: 0.30000004, 2: no, 3: no, 4: no},
        "mode=generative attack=min_norm": {1: 0.5, 2: 0.1, 3: 0.31, 4: 2.0},
        "mode=generative attack=hsj": {1: 0.4, 2: 0.2, 3: 0.25, 4: no},
        "mode=hybrid attack=fgm": {1: 0.3, 2: 0.3, 3: no, 4: no},
        "mode=hybrid attack=min_norm": {1: 0.1, 2: 0.1, 3: 1.0, 4: 1.0},
        "mode=hybrid attack=hsj": {1: 0.1, 2: 0.1, 3: 1.0, 4: 1.0},
        "mode=hybrid attack=fgm norm=linf": {1: 0.3, 2: 0.3, 3: 0.3, 4: 0.3},
    }
    for arguments, distances in cells.items():
        attacked(tmp_path, arguments, distances)
    accuracy, setting = summary_of(tmp_path, "attacked/accuracy"), "norm=l2 eps=0.3"
    assert accuracy["fgm", "generative", setting] > accuracy["fgm", "hybrid", setting]
    best = {key[1:]: own for key, own in accuracy.items() if key[0] == "best of fgm, hsj, min_norm"}
    assert best == pytest.approx({("generative", setting): 0.2, ("hybrid", setting): 0.4})
    closest = "closest of hsj, min_norm", "generative", "norm=l2"
    assert summary_of(tmp_path, "distance/median")[closest] == pytest.approx(0.325)
    assert summary_of(tmp_path, "distance/accuracy_at_0.2")[closest] == pytest.approx(0.6)

    main([str(tmp_path)])
    for shown in (capsys.readouterr().out, Page(tmp_path).text):
        assert shown.index("best of fgm") < shown.index("fgm attack")
        assert "fgm is a single gradient step" in shown
        assert "This is one attack alone" in shown
        assert "7 done" in shown


@pytest.mark.parametrize(("few", "left"), [({0: 9.0, 1: 9.0}, 0.6), ({0: 9.0, 1: 0.1}, 0.1)])
def test_an_attack_on_few_rows_counts_with_what_it_gains_on_them(tmp_path, few, left):
    attacked(tmp_path, "attack=pgd", {row: math.inf if row < 6 else 0.3 for row in range(10)})
    attacked(tmp_path, "attack=hsj", few)
    best = "best of hsj, pgd", "generative", "norm=l2 eps=0.3"
    assert summary_of(tmp_path, "attacked/accuracy")[best] == pytest.approx(0.8 * left)


def test_the_commonest_test_class_is_a_bar_too():
    metrics = {"clean/accuracy": 0.9, "clean/majority": 0.1}
    for counts, verdict in (([10, 90], False), ([10, 45, 45], True)):
        about = {"test_rows": 100, "test_class_rows": counts}
        assert Record("ok", {}, {}, about, metrics=metrics).beats_majority() is verdict


def test_attacks_on_bits_are_joined_by_their_least_likely_points(tmp_path):
    for arguments, found in (("h=2", [-9, -1]), ("h=2 attack=random", [-3, -5]), ("", [-99, -99])):
        folder = write(tmp_path, arguments, samples_path="s.npz")
        np.savez(folder / "s.npz", indices=[0, 1], found=found, clean=[0, 0])
    joined = {k: v for k, v in summary_of(tmp_path, "attacked/ll").items() if "best" in k[0]}
    assert joined == {("best of greedy, random", "generative", "h=2"): -7}


def test_a_classifier_that_is_no_better_than_the_majority_is_not_ranked(tmp_path, capsys):
    for attack in ("pgd", "min_norm"):
        attacked(tmp_path, f"attack={attack}", {1: 0.1, 2: math.inf})
        for seed, accuracy in enumerate([0.9, 0.53]):  # the second is within one standard error
            attacked(tmp_path, f"mode=hybrid attack={attack} seed={seed}", {1: 77.0}, accuracy)
    for metric in ("attacked/accuracy", "distance/median", "attack/success_rate"):
        assert {mode for _, mode, _ in summary_of(tmp_path, metric)} == {"generative"}
    table = pcbench.results(tmp_path)
    assert table.beats_majority.tolist() == (table["clean/accuracy"] > 0.6).tolist()
    main([str(tmp_path)])
    for shown in (capsys.readouterr().out, Page(tmp_path).text):
        assert "no better than the majority in 1 of 2 seeds" in shown
        assert "77.0" not in shown


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-30], lambda b: b[:200] + bytes(900) + b[1100:]]
)
@pytest.mark.parametrize("attacks", [["pgd"], ["min_norm", "hsj", "pgd"]])
def test_a_damaged_samples_file_costs_a_warning_and_no_more(tmp_path, capsys, attacks, damage):
    paths = [attacked(tmp_path, f"attack={name}", {1: 0.1}) / "s.npz" for name in attacks]
    paths[0].write_bytes(damage(paths[0].read_bytes()))
    main([str(tmp_path)])
    assert "s.npz is damaged" in Page(tmp_path).text
    assert f"{len(attacks)} done" in capsys.readouterr().out
