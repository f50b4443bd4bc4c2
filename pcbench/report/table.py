"""A panel as a table for the terminal."""

from rich import box
from rich.table import Table
from rich.text import Text

from pcbench.report.comparison import Panel

SAMPLE_CLEAN = "attack/clean_ll"  # shown where only a sample was attacked
# metric: (heading, format)
COLUMNS = {
    "clean/ll": ("clean\nll", ".2f"),
    SAMPLE_CLEAN: ("sample\nclean ll", ".2f"),
    "attacked/ll": ("attacked\nll", ".2f"),
    "certified/ll": ("certified\nll", ".2f"),
    "transfer/ll": ("transfer\nll", ".2f"),
    "clean/accuracy": ("clean\naccuracy", ".3f"),
    "attacked/accuracy": ("attacked\naccuracy", ".3f"),
    "attack/samples": ("rows\nattacked", "d"),
}


def panel_table(panel: Panel) -> Table:
    metrics = [name for name in COLUMNS if any(name in row.metrics for row in panel.rows)]
    if all(
        row.metrics.get(SAMPLE_CLEAN) in (None, row.metrics.get("clean/ll")) for row in panel.rows
    ):
        metrics = [name for name in metrics if name != SAMPLE_CLEAN]
    table = Table(
        title=Text(panel.title, "bold"),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
    )
    table.add_column("mode", no_wrap=True)
    table.add_column("setting", overflow="fold")
    for name in metrics:
        table.add_column(COLUMNS[name][0], justify="right", no_wrap=True)
    for row in panel.rows:
        values = (_number(row.metrics.get(name), COLUMNS[name][1]) for name in metrics)
        table.add_row(Text(row.mode), Text(row.setting), *values)
    return table


def _number(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)
