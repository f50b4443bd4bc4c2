"""The page's charts, as values for its SVG. matplotlib would take minutes on a large sweep."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from matplotlib.ticker import MaxNLocator

from pcbench.report.comparison import Panel, describe
from pcbench.report.statistics import Estimate
from pcbench.report.style import AXIS_LABELS, NORMS
from pcbench.report.table import seeks_distance

NOISE = "corrupted/accuracy_"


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
            rows = (row for row in panel.rows if row.settings["norm"] == norm)
            series = [
                Series(r.mode, r.setting, [None, r.metrics.get("distance/median")]) for r in rows
            ]
            label = f"median {NORMS[norm]} distance; a failed attack counts as infinite"
            yield Chart("Distance by mode", label, series, _scale(series, 0))
        return
    attacked = f"attacked/{panel.measure}"
    series = [
        Series(r.mode, r.setting, [panel.clean(r), r.metrics.get(attacked)]) for r in panel.rows
    ]
    title = "Clean ○ against attacked ●" if panel.has(attacked) else "Clean"
    yield Chart(title, AXIS_LABELS[panel.measure], series, _scale(series))
    if len({row.settings.get("attack.h") for row in panel.rows}) > 1:
        yield _against_budget(panel)
    if panel.rows[0].settings["attack"] == "noise":
        yield _against_noise(panel)


def _against_budget(panel: Panel) -> Chart:
    budgets = sorted({row.settings["attack.h"] for row in panel.rows})
    lines: dict[tuple[str, str], dict[int, Estimate]] = defaultdict(dict)
    for row in panel.rows:
        setting = describe({key: own for key, own in row.shown.items() if key != "attack.h"})
        lines[row.mode, setting][row.settings["attack.h"]] = row.metrics["attacked/ll"]
    series = [Series(*key, list(map(line.get, budgets))) for key, line in lines.items()]
    label = "attacked log-likelihood (nats)"
    return Chart(
        "Likelihood against h", label, series, _scale(series), list(map(str, budgets)), "h"
    )


def _against_noise(panel: Panel) -> Chart:
    names = {name for row in panel.rows for name in row.metrics if name.startswith(NOISE)}
    sigmas = sorted((name.removeprefix(NOISE) for name in names), key=float)
    series = [
        Series(
            row.mode, row.setting, [panel.clean(row), *(row.metrics.get(NOISE + s) for s in sigmas)]
        )
        for row in panel.rows
    ]
    return Chart("Accuracy against noise", "accuracy", series, _scale(series), ["0", *sigmas], "σ")


def _scale(series: list[Series], *also: float) -> Scale:
    return Scale.spanning((value for own in series for value in own.values if value), *also)
