"""A panel's numbers as text, for the terminal and the page."""

import math

from rich import box
from rich.console import JustifyMethod
from rich.table import Table
from rich.text import Text

from pcbench.report.overview.comparison import Panel
from pcbench.report.statistics import Estimate
from pcbench.results.metrics import Metric, metric, shown_in


def panel_text(panel: Panel, page: bool = False) -> tuple[list[str], list[list[str]]]:
    """Headings, and rows that start with the mode and the setting. The page has room for more."""
    names = shown_in("log", "terminal", *["page"] * page)
    for query in sorted({str(row.settings.get("attack.query")) for row in panel.rows}):
        names += [f"clean/cll_{query}", f"attacked/cll_{query}"]
    columns = {n: own for n in names if (own := metric(n)) and _informative(panel, n, own)}
    if panel.attack.proves and not page:
        columns = {name: own for name, own in columns.items() if own.beside_a_proof}
    seeds = any(len(row.cells) > 1 for row in panel.rows)
    rows = [
        [
            row.mode,
            row.label,
            *(_number(row.metrics.get(name), own.decimals) for name, own in columns.items()),
            *[str(len(row.cells))] * seeds,
        ]
        for row in panel.rows
    ]
    headings = (f"{own.label} {own.better * page}".strip() for own in columns.values())
    return ["mode", "setting", *headings, *["seeds"] * seeds], rows


def panel_table(panel: Panel) -> Table:
    headings, rows = panel_text(panel)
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


def _informative(panel: Panel, name: str, own: Metric) -> bool:
    rows = [row.metrics for row in panel.rows if name in row.metrics]
    if own.whole_split:
        return any(row[name].mean != row[own.whole_split].mean for row in rows)
    return bool(rows) and own.minimising in (None, panel.attack.minimises)


def _number(estimate: Estimate | None, decimals: int) -> str:
    if estimate is None:
        return "-"
    spread = decimals and 0 < estimate.margin < math.inf
    return f"{estimate.mean:.{decimals}f}" + (f" ±{estimate.margin:.{decimals}f}" if spread else "")
