"""Models side by side, their LaTeX and PDF, and figures that are infinite or do not apply."""

import math
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pcbench
from pcbench.report.overview.comparison import panels
from pcbench.report.overview.drawing import Chart, Series, draw
from pcbench.report.overview.leaders import lead
from pcbench.report.overview.lineups import lineups
from pcbench.report.overview.table import panel_text
from pcbench.report.statistics import Estimate
from pcbench.results.cells import read_cells
from tests.report.made_up import ROWS, attacked, flipped, proved, reported

HOSTILE = "[a]*&%$#_{}\\^~<>|\n\nλ é ð 数据 \\end{table}.csv"
NOISE = np.random.default_rng(0).normal(size=(2, ROWS))
NOISE -= NOISE.mean(1, keepdims=True)


def two_models(root, lead, spread=0.1, seeds=3, **parts):
    """hclt is ahead of rat by `lead`. Each has its own luck with the test rows."""
    for seed in range(seeds):
        for name, level, luck in (("rat", -20, NOISE[0]), ("hclt", lead - 20, NOISE[1])):
            found = level + spread * luck + seed * (1 + (name == "rat") / 100)
            flipped(root, "robust", seed, found, model={"name": name}, **parts)


def bold_in(root):
    return re.findall(r"\\mathbf\{(.*?)\}", (root / "comparison.tex").read_text())


@pytest.mark.parametrize(
    ("spread", "seeds", "bold"),
    [(0.1, 3, ["-13.00", "-18.00"]), (20, 3, []), (0.1, 2, [])],
)
def test_the_best_is_bold_only_beyond_the_luck_of_seeds_and_rows(
    tmp_path, capsys, spread, seeds, bold
):
    two_models(tmp_path, 1, spread, seeds)
    for text in reported(tmp_path, capsys):
        assert "Side by side: birds.csv, greedy attack, h=3" in text
    assert bold_in(tmp_path) == bold
    margin = stats.ttest_1samp(range(seeds), 0).confidence_interval().high - (seeds - 1) / 2
    (line,) = re.findall("^hclt & robust & .*", (tmp_path / "comparison.tex").read_text(), re.M)
    assert line.count(rf"\pm {margin:.2f}$") == 2


def test_rows_under_different_budgets_are_no_rivals(tmp_path, capsys):
    two_models(tmp_path, 1, h=1)
    two_models(tmp_path, -30, h=3)
    reported(tmp_path, capsys)
    assert bold_in(tmp_path) == ["-13.00", "-18.00", "-13.99", "-18.99"]


def test_without_samples_the_test_is_students_paired_one_and_says_so(tmp_path, capsys):
    random, verdicts = np.random.default_rng(0), []
    for _ in range(200):
        values = random.normal([[3], [0], [0]], size=(3, 4))
        best, *others = sorted(values, key=lambda own: -own.mean())
        verdicts.append(all(3 * stats.ttest_rel(best, own).pvalue < 0.05 for own in others))
        found = lead([dict(enumerate(own)) for own in values], lambda *_: None, shares=False)
        assert (found.place is not None) == verdicts[-1]
    assert 10 < sum(verdicts) < 190
    two_models(tmp_path, 1)
    for path in tmp_path.glob("*/s.npz"):
        path.unlink()
    assert "paired by seed alone" in reported(tmp_path, capsys)[0]


def test_an_attack_without_a_budget_gets_the_verdicts_and_a_proof_its_own(tmp_path):
    for seed in range(3):
        for name, near in (("rat", 150), ("hclt", 30)):
            distances, parts = [0.1] * (near + seed) + [2.0] * (180 - near - seed), {"name": name}
            attacked(tmp_path, "hybrid", seed, distances, model=parts)
            proved(tmp_path, "hybrid", seed, np.multiply(distances, 0.9), distances, model=parts)
    of_proof, closest = lineups(panels(read_cells(tmp_path)))
    for column in closest.columns["attacked/accuracy"], of_proof.columns["certified/accuracy"]:
        assert [own.mean for own in column.values] == pytest.approx([149 / ROWS, 29 / ROWS])
        assert column.lead == (0, True)
    assert closest.columns["attacked/accuracy"].metric.label == "accuracy\nwithin 0.3"
    assert closest.columns["clean/accuracy"].lead.place is None


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("possible", [[], ["robust"]])
def test_minus_infinity_is_shown_and_loses_to_any_number(tmp_path, capsys, possible):
    for seed, name, mode, attack, h in np.ndindex(3, 2, 2, 2, 2):
        mode, found = ["given", "robust"][mode], NOISE[0] - 20 - seed / 9 - 9 * name
        found[3] = found[3] if mode in possible or (seed and name) else -math.inf
        model = {"name": ["file", "rat"][name]}
        flipped(tmp_path, mode, seed, found, ["greedy", "random"][attack], h + 1, model=model)
    terminal, page = reported(tmp_path, capsys)
    latex, html = ((tmp_path / name).read_text() for name in ("comparison.tex", "report.html"))
    for text in (terminal, html, latex):
        assert not re.search(r"\b(nan|inf)\b", text)
    assert "−∞" in terminal
    assert "−∞ nats" in page
    assert r"$-\infty$" in latex
    assert bool(bold_in(tmp_path)) == bool(possible)
    assert not any("infty" in own for own in bold_in(tmp_path))
    assert ("The most robust mode is robust" if possible else "cannot be told apart") in terminal
    summary = pd.read_csv(tmp_path / "summary.csv").query("metric == 'attacked/ll'")
    assert (summary["mean"] == -math.inf).tolist() == (~summary["mode"].isin(possible)).tolist()
    assert summary["mean"].notna().all()


def test_a_seed_or_a_rival_without_impossible_points_counts_with_a_share_of_zero(tmp_path):
    impossible = {"a": [150, 151, 152], "b": [30, 31, 32], "c": [0, 0, 0], "d": [0, 0, 60]}
    for name, seed in ((name, seed) for name in impossible for seed in range(3)):
        found = np.where(np.arange(ROWS) < impossible[name][seed], -math.inf, -20)
        flipped(tmp_path / name, "given", seed, found, model={"name": name})
    cells = read_cells(tmp_path)
    assert panels(cells)[3].rows[0].metrics["attacked/impossible"].mean == pytest.approx(0.1)
    (lineup,) = lineups(panels(cells)[:3])
    column = lineup.columns["attacked/impossible"]
    assert column.lead.place == 2
    assert [own.mean for own in column.values] == pytest.approx([151 / ROWS, 31 / ROWS, 0])


@pytest.mark.parametrize("values", [[1.0], [0.0], [0.999, 1.0], [0.0, 1.0], [0.5]])
@pytest.mark.parametrize("steps", [[], ["1", "2"]])
def test_an_axis_of_shares_stays_within_zero_and_one(values, steps):
    series = Series("a", "b", "black", [Estimate.of(values)] * 2)
    drawing = draw(Chart("", "", [series], steps, shares=True))
    words = [own.words for own in drawing.texts[2 + len(steps) if steps else 1 : -1]]
    assert 0 <= float(words[0]) <= min(values) <= max(values) <= float(words[-1]) <= 1
    assert all(0 < x < drawing.width and 0 < y < drawing.height for (x, y), *_ in drawing.dots)


def test_what_is_constant_or_does_not_apply_has_no_column(tmp_path):
    for seed, mode in np.ndindex(2, 2):
        attacked(tmp_path, str(mode), seed, [0.1 + mode] * 150)
        attacked(tmp_path, str(mode), seed, [0.1] + [math.inf] * 149, "pgd", attack_={"eps": 0.3})
    closest, bounded = map(panel_text, panels(read_cells(tmp_path)))
    assert closest.headings == ["mode", "clean\naccuracy", "median\ndistance"]
    assert bounded.headings == ["mode", "clean\naccuracy", "attacked\naccuracy"]
    assert bounded.shared == (
        "In all rows: norm=l2 eps=0.3; the majority class has 0.300; 150 rows attacked; 2 seeds."
    )
    summary = pcbench.results(tmp_path, summary=True)
    assert "pgd" not in set(summary.query("metric == 'distance/median'").attack)


def test_each_warning_is_made_once(tmp_path, capsys):
    for seed, mode, attack in np.ndindex(3, 2, 2):
        warnings = [f"Cut short after {seed + 1} epochs, at 0.05.", *["Odd gradient."] * mode]
        names = ["generative", "robust"][mode], ["greedy", "random"][attack]
        flipped(tmp_path, names[0], seed, -1, names[1], warnings=warnings)
    terminal, page = reported(tmp_path, capsys)
    for text in terminal, page:
        assert text.count("Cut short") == text.count("Odd gradient") == 1
        assert "In all 12 cells: Cut short after 1–3 epochs, at 0.05." in text
        assert "In 6 cells (mode=robust): Odd gradient." in text
    assert terminal.count("This is one attack alone") == 1


@pytest.mark.usefixtures("painted")
def test_the_pdf_has_a_page_for_each_chart_in_fonts_that_publishers_take(tmp_path, capsys):
    two_models(tmp_path, 1)
    reported(tmp_path, capsys)
    pdf = (tmp_path / "comparison.pdf").read_bytes()
    charts = (tmp_path / "report.html").read_text().count("<svg")
    assert len(re.findall(rb"/Type /Page\b", pdf)) == charts == 3
    assert b"/CIDFontType2" in pdf
    assert b"/Type3" not in pdf


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_the_latex_compiles_and_fits_its_pages(tmp_path, capsys):
    two_models(tmp_path, 1, dataset={"path": HOSTILE})
    two_models(tmp_path, 1, threat={"fixed": [HOSTILE]})
    flipped(tmp_path, "given", 0, -math.inf)
    for size in range(80):
        flipped(tmp_path, "robust", 0, -1, "random", model={"sums": size})
    for attack in range(55):
        flipped(tmp_path, "robust", 0, -1, f"own_{attack}", h=attack + 9)
    reported(tmp_path, capsys)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}\input{comparison}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout
    assert "Float too large" not in done.stdout
    assert r"\bottomrule" in (tmp_path / "comparison.tex").read_text()
    assert (tmp_path / "paper.pdf").stat().st_size > 10_000
