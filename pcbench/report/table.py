"""A panel's numbers as text, for the terminal and the page."""

import math
from collections.abc import Container

from rich import box
from rich.console import JustifyMethod
from rich.table import Table
from rich.text import Text

from pcbench.report.comparison import Panel
from pcbench.report.statistics import Estimate

# metric: (heading, decimals)
COLUMNS = {
    "clean/ll": ("clean\nll", 2),
    "attack/clean_ll": ("sample\nclean ll", 2),
    "attacked/ll": ("attacked\nll", 2),
    "certified/ll": ("certified\nll", 2),
    "transfer/ll": ("transfer\nll", 2),
    "clean/pixel_error_top": ("clean\nerror, top", 4),
    "attacked/pixel_error_top": ("attacked\nerror, top", 4),
    "clean/pixel_error_left": ("clean\nerror, left", 4),
    "attacked/pixel_error_left": ("attacked\nerror, left", 4),
    "clean/majority": ("majority\nclass", 3),
    "clean/balanced_accuracy": ("balanced\naccuracy", 3),
    "clean/accuracy": ("clean\naccuracy", 3),
    "attack/clean_accuracy": ("sample\nclean accuracy", 3),
    "attacked/accuracy": ("attacked\naccuracy", 3),
    "attack/success_rate": ("attack\nsuccess", 3),
    "distance/mean": ("mean\ndistance", 3),
    "distance/median": ("median\ndistance", 3),
    "clean/ece": ("clean\nECE", 3),
    "attacked/ece": ("attacked\nECE", 3),
    "clean/top3_accuracy": ("clean\ntop 3", 3),
    "attacked/top3_accuracy": ("attacked\ntop 3", 3),
    "detection/auroc_not_evaded": ("AUROC,\nnot evaded", 3),
    "attack/samples": ("rows\nattacked", 0),
}
# These say little of points that lie just across the boundary.
AT_THE_BOUNDARY = ("attacked/ece", "attacked/top3_accuracy")
# The terminal has no room for these.
PAGE_ONLY = ("clean/ece", *AT_THE_BOUNDARY, "clean/top3_accuracy", "detection/auroc_not_evaded")
# Shown only where they differ: when a sample of the test split was attacked.
WHOLE_SPLIT = {"attack/clean_ll": "clean/ll", "attack/clean_accuracy": "clean/accuracy"}
DISTANCES = ("attack/success_rate", "distance/mean", "distance/median")


def panel_text(panel: Panel, without: Container[str] = ()) -> tuple[list[str], list[list[str]]]:
    """Headings, and rows that start with the mode and the setting."""
    columns = {name: column for name, column in COLUMNS.items() if name not in without}
    for query in sorted({str(row.settings.get("attack.query")) for row in panel.rows}):
        columns |= {f"{n}/cll_{query}": (f"{n}\ncll {query}%", 2) for n in ("clean", "attacked")}
    metrics = [name for name in columns if panel.has(name) and _informative(panel, name)]
    seeds = any(len(row.cells) > 1 for row in panel.rows)
    rows = [
        [
            row.mode,
            row.label,
            *(_number(row.metrics.get(name), columns[name][1]) for name in metrics),
            *[str(len(row.cells))] * seeds,
        ]
        for row in panel.rows
    ]
    return ["mode", "setting", *(columns[name][0] for name in metrics), *["seeds"] * seeds], rows


def panel_table(panel: Panel) -> Table:
    headings, rows = panel_text(panel, PAGE_ONLY)
    table = Table(
        title=Text(panel.title, "bold"),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
    )
    for position, heading in enumerate(headings):
        side: JustifyMethod = "left" if position < 2 else "right"
        table.add_column(heading, justify=side, overflow="fold", no_wrap=position == 0)
    for row in rows:
        table.add_row(*map(Text, row))
    return table


def seeks_distance(panel: Panel) -> bool:
    """The distance of an attack with a budget is only that budget."""
    return panel.has("distance/mean") and "attack.eps" not in panel.rows[0].settings


def _informative(panel: Panel, name: str) -> bool:
    if name in WHOLE_SPLIT:
        whole = WHOLE_SPLIT[name]
        rows = (row for row in panel.rows if name in row.metrics)
        return any(row.metrics[name].mean != row.metrics[whole].mean for row in rows)
    if seeks_distance(panel):
        return name not in AT_THE_BOUNDARY
    return name not in DISTANCES


def _number(estimate: Estimate | None, decimals: int) -> str:
    if estimate is None:
        return "-"
    spread = decimals and 0 < estimate.margin < math.inf
    return f"{estimate.mean:.{decimals}f}" + (f" ±{estimate.margin:.{decimals}f}" if spread else "")
