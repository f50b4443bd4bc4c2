"""Which columns a table of rows has, and a panel's table."""

from collections.abc import Iterable, Sequence
from math import isclose

from pcbench.report.overview.comparison import Panel, Row, describe
from pcbench.report.overview.text import TextTable, with_interval
from pcbench.report.style import colour
from pcbench.results.metrics import Metric, metric, shown_in

# These describe the data and the sample, and no model.
OF_THE_DATA = {"clean/majority": "the majority class has {}", "attack/samples": "{} rows attacked"}
# The search for the closest point goes on until it has fooled the model.
ALL_FOOLED = {"attacked/accuracy": 0, "attack/success_rate": 1}


def panel_text(panel: Panel, page: bool = False) -> TextTable:
    """The page has room for more."""
    rows = panel.rows
    columns = informative(rows, shown_in("log", "terminal", *["page"] * page))
    if panel.attack.proves and not page:
        columns = {name: own for name, own in columns.items() if own.beside_a_proof}
    entries = {
        name: [with_interval(row.metrics.get(name), own.decimals) for row in rows]
        for name, own in columns.items()
    }
    common = dict(own for own in rows[0].shown.items() if all(own in r.shown.items() for r in rows))
    shared = [describe(common)]
    for name, words in OF_THE_DATA.items():
        if len(set(entries.get(name, ()))) == 1:
            shared.append(words.format(entries.pop(name)[0]))
    if panel.attack.minimises and all_fooled(rows):
        entries = {name: own for name, own in entries.items() if name not in ALL_FOOLED}
        shared.append("every attacked row is fooled at some distance")
    headings = [f"{columns[name].label} {columns[name].better * page}".strip() for name in entries]
    if len(counts := {len(row.cells) for row in rows}) > 1:
        headings.append("seeds")
        entries["seeds"] = [str(len(row.cells)) for row in rows]
    elif (seeds := counts.pop()) > 1:
        shared.append(f"{seeds} seeds")
    lines = [
        [
            row.mode,
            row.labelled(row.setting_without(common)),
            *(own[at] for own in entries.values()),
        ]
        for at, row in enumerate(rows)
    ]
    words = "; ".join(filter(None, shared))
    colours = [colour(row.kinds.mode) for row in rows]
    return TextTable(
        ["mode", "setting", *headings], lines, 2, colours, shared=words and f"In all rows: {words}."
    ).without_empty_labels()


def informative(rows: Sequence[Row], names: Iterable[str]) -> dict[str, Metric]:
    """Those of these metrics that say something here, and those of the attack's own query."""
    queries = sorted({str(row.settings.get("attack.query")) for row in rows})
    names = [*names, *(f"{own}/cll_{query}" for query in queries for own in ("clean", "attacked"))]
    return {name: own for name in names if (own := metric(name)) and _says(rows, name, own)}


def all_fooled(rows: Sequence[Row]) -> bool:
    known = [(row.metrics.get(name), own) for row in rows for name, own in ALL_FOOLED.items()]
    equal = {estimate.mean == value for estimate, value in known if estimate}
    return equal == {True} and not rows[0].kinds.attack.proves


def _says(rows: Sequence[Row], name: str, own: Metric) -> bool:
    having = [row.metrics for row in rows if name in row.metrics]
    # A generative model's own points are the ones that are transferred.
    if twin := "attacked/ll" if name == "transfer/ll" else own.whole_split:
        return not all(
            twin in r and isclose(r[name].mean, r[twin].mean, rel_tol=1e-6) for r in having
        )
    return bool(having) and own.minimising in (None, rows[0].kinds.attack.minimises)
