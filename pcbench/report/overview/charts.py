"""Which charts a panel has, and their values."""

from collections import defaultdict
from collections.abc import Iterator

from pcbench.report.overview.comparison import Panel, Row, describe
from pcbench.report.overview.drawing import Chart, Series
from pcbench.report.overview.lineups import Lineup
from pcbench.report.statistics import Estimate
from pcbench.report.style import AXIS_LABELS, NORMS, colour
from pcbench.results.curves import WITHIN

CORRUPTED = "corrupted/accuracy_"


def charts(panel: Panel) -> Iterator[Chart]:
    if panel.attack.minimises and panel.has("distance/median"):
        if panel.has("certified/accuracy"):
            yield _proven_against_found(panel)
        for norm in sorted({row.settings["norm"] for row in panel.rows}, key=str):
            rows = [row for row in panel.rows if row.settings["norm"] == norm]
            series = [_series(row, None, row.metrics.get("distance/median")) for row in rows]
            unit = f"{NORMS[norm]} distance" if norm else "changes"
            label = f"median {unit}; a failure counts as infinite"
            yield Chart("Distance by mode", label, series, from_zero=True)
            curves = any(name.startswith(WITHIN) for row in rows for name in row.metrics)
            if curves and not panel.attack.proves:  # a proof has its bands instead
                yield _against_level(panel, rows, WITHIN, f"{NORMS[norm]} budget")
        return
    yield _clean_against_attacked(panel, panel.measure)
    if panel.measure == "ll" and panel.has("attacked/accuracy"):
        yield _clean_against_attacked(panel, "accuracy")
    if panel.has("attacked/ll") and len({row.settings["h"] or 0 for row in panel.rows}) > 1:
        yield _against_budget(panel)
    if panel.attack.level:
        yield _against_level(panel, panel.rows, CORRUPTED, panel.attack.level)


def lineup_charts(lineup: Lineup) -> Iterator[Chart]:
    columns, blank = lineup.columns, [None] * len(lineup.rows)
    attacked = [own for own in AXIS_LABELS if f"attacked/{own}" in columns]
    for measure in attacked or [own for own in AXIS_LABELS if f"clean/{own}" in columns]:
        names = f"attack/clean_{measure}", f"clean/{measure}"
        clean = next((columns[name].values for name in names if name in columns), blank)
        after = columns.get(f"attacked/{measure}")
        each = zip(
            lineup.rows, lineup.settings, clean, after.values if after else blank, strict=True
        )
        series = [
            Series(
                f"{r.settings['model']}, {r.mode}",
                r.labelled(describe(own)),
                colour(r.kinds.mode),
                values,
            )
            for r, own, *values in each
            if any(values)
        ]
        title = (
            "Clean ○ against {} ●".format(after.metric.label.replace("\n", " "))
            if after
            else "Clean"
        )
        yield Chart(title, AXIS_LABELS[measure], series, shares=measure == "accuracy")


def _series(row: Row, *values: Estimate | None) -> Series:
    return Series(row.mode, row.label, colour(row.kinds.mode), list(values))


def _clean_against_attacked(panel: Panel, measure: str) -> Chart:
    attacked = f"attacked/{measure}"
    series = [_series(r, panel.clean(r, measure), r.metrics.get(attacked)) for r in panel.rows]
    series = [own for own in series if any(own.values)]
    title = "Clean ○ against attacked ●" if panel.has(attacked) else "Clean"
    return Chart(title, AXIS_LABELS[measure], series, shares=measure == "accuracy")


def _proven_against_found(panel: Panel) -> Chart:
    names = "certified/accuracy", "attacked/accuracy"
    series = [_series(row, *map(row.metrics.get, names)) for row in panel.rows]
    return Chart("Certified ○ against attacked ●", "accuracy at the budget", series, shares=True)


def _against_budget(panel: Panel) -> Chart:
    budgets = sorted({row.settings["h"] or 0 for row in panel.rows})
    lines: dict[tuple[str, str, str], dict[int, Estimate]] = defaultdict(dict)
    for row in (row for row in panel.rows if "attacked/ll" in row.metrics):
        setting = describe({key: own for key, own in row.shown.items() if key != "attack.h"})
        line = lines[row.mode, setting, colour(row.kinds.mode)]
        line[row.settings["h"] or 0] = row.metrics["attacked/ll"]
    series = [Series(*key, list(map(line.get, budgets))) for key, line in lines.items()]
    label = "attacked log-likelihood (nats)"
    return Chart("Likelihood against h", label, series, list(map(str, budgets)), "h")


def _against_level(panel: Panel, rows: list[Row], prefix: str, axis: str) -> Chart:
    """The accuracies whose names are `prefix` and a number."""
    names = {name for row in rows for name in row.metrics if name.startswith(prefix)}
    levels = sorted((name.removeprefix(prefix) for name in names), key=float)
    series = [
        _series(row, panel.clean(row), *(row.metrics.get(prefix + at) for at in levels))
        for row in rows
    ]
    start = "clean" if panel.changes_and_moves else "0"  # changes alone need no distance
    title = f"Accuracy against the {axis}"
    return Chart(title, "accuracy", series, [start, *levels], axis, shares=True)
