"""The page's charts, as values for its SVG. matplotlib would take minutes on a large sweep."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from matplotlib.ticker import MaxNLocator

from pcbench.report.best_attack import WITHIN
from pcbench.report.comparison import Panel, Row, describe
from pcbench.report.statistics import Estimate
from pcbench.report.style import AXIS_LABELS, NORMS
from pcbench.report.table import seeks_distance

CORRUPTED = "corrupted/accuracy_"
LEVELS = {"noise": ("noise", "σ"), "missing": ("missing features", "share missing")}


@dataclass(frozen=True)
class Scale:
    ticks: list[float]

    @classmethod
    def spanning(cls, estimates: Iterable[Estimate], *also: float) -> "Scale":
        ends = [end for e in estimates for end in (e.mean, *e.interval) if math.isfinite(end)]
        locator = MaxNLocator(5)
        span = locator.nonsingular(min([*ends, *also] or [0]), max([*ends, *also] or [1]))
        return cls([float(tick) for tick in locator.tick_values(*span)])

    def at(self, value: float) -> float:
        """From 0 to 1."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


@dataclass(frozen=True)
class Series:
    mode: str
    setting: str
    values: list[Estimate | None]


@dataclass(frozen=True)
class Chart:
    """With `steps`, a line for each series across them. Without, a row for each series, whose
    values are an open dot (clean) and a full one."""

    title: str
    label: str
    series: list[Series]
    scale: Scale
    steps: list[str] = field(default_factory=list)
    step_label: str = ""


def charts(panel: Panel) -> Iterator[Chart]:
    if seeks_distance(panel):
        for norm in sorted({row.settings["norm"] for row in panel.rows}):
            rows = [row for row in panel.rows if row.settings["norm"] == norm]
            series = [
                Series(r.mode, r.label, [None, r.metrics.get("distance/median")]) for r in rows
            ]
            label = f"median {NORMS[norm]} distance; a failed attack counts as infinite"
            yield Chart("Distance by mode", label, series, _scale(series, 0))
            if any(name.startswith(WITHIN) for row in rows for name in row.metrics):
                yield _against_level(panel, rows, WITHIN, "distance", f"{NORMS[norm]} budget")
        return
    yield _clean_against_attacked(panel, panel.measure)
    if panel.measure == "ll" and panel.has("attacked/accuracy"):
        yield _clean_against_attacked(panel, "accuracy")
    if panel.has("attacked/ll") and len({row.settings["h"] for row in panel.rows}) > 1:
        yield _against_budget(panel)
    if level := LEVELS.get(panel.rows[0].settings["attack"]):
        yield _against_level(panel, panel.rows, CORRUPTED, *level)


def _clean_against_attacked(panel: Panel, measure: str) -> Chart:
    attacked = f"attacked/{measure}"
    series = [
        Series(r.mode, r.label, [panel.clean(r, measure), r.metrics.get(attacked)])
        for r in panel.rows
    ]
    title = "Clean ○ against attacked ●" if panel.has(attacked) else "Clean"
    return Chart(title, AXIS_LABELS[measure], series, _scale(series))


def _against_budget(panel: Panel) -> Chart:
    budgets = sorted({row.settings["h"] for row in panel.rows})
    lines: dict[tuple[str, str], dict[int, Estimate]] = defaultdict(dict)
    for row in panel.rows:
        setting = describe({key: own for key, own in row.shown.items() if key != "attack.h"})
        lines[row.mode, setting][row.settings["h"]] = row.metrics["attacked/ll"]
    series = [Series(*key, list(map(line.get, budgets))) for key, line in lines.items()]
    label = "attacked log-likelihood (nats)"
    return Chart(
        "Likelihood against h", label, series, _scale(series), list(map(str, budgets)), "h"
    )


def _against_level(panel: Panel, rows: list[Row], prefix: str, what: str, axis: str) -> Chart:
    """The accuracies whose names are `prefix` and a number."""
    names = {name for row in rows for name in row.metrics if name.startswith(prefix)}
    levels = sorted((name.removeprefix(prefix) for name in names), key=float)
    series = [
        Series(r.mode, r.label, [panel.clean(r), *(r.metrics.get(prefix + at) for at in levels)])
        for r in rows
    ]
    return Chart(
        f"Accuracy against {what}", "accuracy", series, _scale(series), ["0", *levels], axis
    )


def _scale(series: list[Series], *also: float) -> Scale:
    return Scale.spanning((value for own in series for value in own.values if value), *also)
