"""`comparison.tex`: a table for each attack, with a block for each dataset and threat."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pcbench.report.documents import escape, latex_table
from pcbench.report.overview.lineups import Lineup, significance
from pcbench.report.overview.text import with_interval
from pcbench.report.overview.threats import listed
from pcbench.report.selection import Grid
from pcbench.report.warnings import span
from pcbench.results.metrics import HIGHER, LOWER, Metric

ROWS_ON_A_PAGE = 36
FLOATS = 12  # LaTeX can hold back only so many
HEAD = r"% Needs \usepackage{booktabs,graphicx}. Include it with \input{comparison}."
LABELS = ("dataset", "threat", "model", "mode", "setting")
ARROWS = {HIGHER: r" $\uparrow$", LOWER: r" $\downarrow$", "": ""}

Line = tuple[Lineup, int]  # and the place of its row


def save_latex(lineups: Sequence[Lineup], grids: Sequence[Grid], path: Path) -> None:
    by_attack = defaultdict(list)
    for own in lineups:
        by_attack[own.attack, tuple(c.metric for c in own.columns.values())].append(own)
    pages = (page for group in by_attack.values() for page in _pages(group))
    tables = [
        _table(page, grids) + "\\clearpage\n" * (number % FLOATS == 0)
        for number, page in enumerate(pages, 1)
    ]
    path.write_text("\n".join([HEAD, *tables]), encoding="utf-8")


def _pages(group: list[Lineup]) -> Iterator[list[Line]]:
    """A block is split only if it fills a page by itself."""
    page: list[Line] = []
    for own in group:
        for start in range(0, len(own.rows), ROWS_ON_A_PAGE):
            block = [(own, at) for at in range(len(own.rows))][start : start + ROWS_ON_A_PAGE]
            if len(page) + len(block) > ROWS_ON_A_PAGE:
                yield page
                page = []
            page += block
    yield page


def _table(lines: list[Line], grids: Sequence[Grid]) -> str:
    shown = list({id(own): own for own, _ in lines}.values())
    labels = {name: [_label(name, *line) for line in lines] for name in LABELS}
    # What is the same throughout goes to the caption.
    constant = {k: labels.pop(k)[0] for k in ("dataset", "threat") if len(set(labels[k])) == 1}
    labels = {name: own for name, own in labels.items() if any(own)}
    names = list(shown[0].columns)
    headings = [*labels, *(_heading(own.metric) for own in shown[0].columns.values())]
    rows: list[list[str] | None] = []
    for number, (own, at) in enumerate(lines):
        opens = not number or lines[number - 1][0] is not own
        rows += [None] * bool(number and opens)
        words = [v[number] * (opens or k not in ("dataset", "threat")) for k, v in labels.items()]
        rows.append([*map(escape, words), *(_entry(own, name, at) for name in names)])
    alignment = "l" * len(labels) + "r" * len(names)
    return latex_table(
        escape(" ".join(_caption(shown, constant, grids))), alignment, headings, rows
    )


def _label(name: str, own: Lineup, at: int) -> str:
    row = own.rows[at]
    if name == "setting":
        settings = (f"{_short(key)}={value}" for key, value in own.settings[at].items())
        return row.labelled(", ".join(settings))
    return getattr(own, name) if name in ("dataset", "threat") else str(row.settings[name])


def _short(key: str) -> str:
    """A mode's budget keeps its prefix, which tells it from the attack's."""
    return "λ" if key == "mode.lam" else re.sub(r"^model\.|^mode\.(?!(h|eps|norm)$)", "", key)


def _heading(metric: Metric) -> str:
    lines = r" \\ ".join(map(escape, metric.label.split("\n")))
    return rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{lines}{ARROWS[metric.better]}\end{{tabular}}"


def _entry(own: Lineup, name: str, at: int) -> str:
    metric, values, lead = own.columns[name]
    if values[at] is None:
        return "--"
    mean, _, margin = with_interval(values[at], metric.decimals).partition(" ±")
    mean = mean.replace("−", "-").replace("∞", r"\infty")
    mean = rf"\mathbf{{{mean}}}" if lead and lead.place == at else mean
    return rf"${mean} \pm {margin}$" if margin else f"${mean}$"


def _caption(shown: list[Lineup], constant: dict[str, str], grids: Sequence[Grid]) -> Iterator[str]:
    rows = [row for own in shown for row in own.rows]
    where = f" on {constant['dataset']}" if "dataset" in constant else ""
    attack = ", ".join(filter(None, [shown[0].attack, constant.get("threat")]))
    yield f"Test figures{where}, {attack}."
    if any(name.endswith("ll") for name in shown[0].columns):
        yield "Log-likelihoods (ll) are in nats."
    if max(counts := [len(row.cells) for row in rows]) > 1:
        yield f"Means over {span(counts)} seeds, with Student's 95% intervals."
    else:
        yield "One seed."
    attacked = [
        c.metrics["attack/samples"] for r in rows for c in r.cells if "attack/samples" in c.metrics
    ]
    if attacked:
        yield f"{span(map(int, attacked))} rows were attacked for each model."
    folders = {own.folder for row in rows for cell in row.cells for own in cell.joins or [cell]}
    won = [g for g in grids if g.winner and any(c.folder in folders for c in g.winner.cells)]
    if won:
        among = span(len(grid.candidates) for grid in won)
        keys = listed(list(dict.fromkeys(_short(key) for grid in won for key in grid.varied)))
        yield f"Settings ({keys}) are the best of {among} on validation rows, by {won[0].metric}."
    if any(grid.unfinished for grid in won):
        yield "Failed or pending cells took no part in that choice."
    yield from filter(None, [significance(shown, "Bold")])
    yield from dict.fromkeys(caution for own in shown for caution in own.cautions)
