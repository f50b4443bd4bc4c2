"""Lay a chart out as strokes, dots and text, in pixels from the top left. The page writes those
as SVG and `figure` paints them. matplotlib's own axes would take minutes on a large sweep."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator

from pcbench.report.overview.text import number
from pcbench.report.statistics import Estimate

Point = tuple[float, float]

GRID, LETTER = "#e4e4e4", 6.8  # the second is a width
AREA_OPACITY = 0.22
GUTTER = 34  # beyond the end of an axis, for an infinite value
DASHES = ((), (7, 3), (2, 3), (9, 3, 2, 3))


class Series(NamedTuple):
    mode: str
    setting: str
    colour: str
    values: list[Estimate | None]

    @property
    def name(self) -> str:
        return f"{self.mode} {self.setting}"


@dataclass(frozen=True)
class Chart:
    """With `steps`, a line for each series across them. Without, a row for each series, whose
    values are an open dot (clean) and a full one."""

    title: str
    label: str
    series: list[Series]
    steps: list[str] = field(default_factory=list)
    step_label: str = ""
    from_zero: bool = False
    shares: bool = False  # whether its values lie between 0 and 1

    def interval(self, value: Estimate) -> list[float]:
        """Student's, cut to what is possible: over two seeds it may reach far beyond."""
        least = 0 if self.shares or self.from_zero else -math.inf
        ends = value.interval if math.isfinite(value.margin) else ()
        return [min(max(end, least), 1 if self.shares else math.inf) for end in ends]


class Stroke(NamedTuple):
    points: Sequence[Point]
    colour: str
    dashes: tuple[int, ...] = ()
    width: float = 1.5
    opacity: float = 1


class Text(NamedTuple):
    at: Point  # the middle of its height
    words: str
    anchor: str = "middle"  # or start, or end
    angle: int = 0


@dataclass
class Drawing:
    width: float
    height: float
    strokes: list[Stroke] = field(default_factory=list)
    dots: list[tuple[Point, float, str, str]] = field(default_factory=list)  # radius, edge, fill
    texts: list[Text] = field(default_factory=list)
    areas: list[tuple[Sequence[Point], str]] = field(default_factory=list)  # outline, colour

    def mark(
        self, chart: Chart, value: Estimate, place: Callable[..., Point], colour: str, open: bool
    ) -> None:
        if ends := chart.interval(value):
            self.strokes.append(Stroke(list(map(place, ends)), colour, (), 9, 0.25))
        self.dots.append(
            (place(value.mean), 5.5 if open else 4, colour, "white" if open else colour)
        )


class Axis(NamedTuple):
    ticks: list[float]
    infinite: set[float]  # the infinite values, which each get a place beyond the ticks
    finite: bool  # whether there are others

    def room(self, end: float) -> float:
        return GUTTER * (end in self.infinite)

    def offset(self, value: float, length: float) -> float:
        """From the first tick."""
        if math.isinf(value):
            return length + GUTTER if value > 0 else -GUTTER
        return length * (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])

    def marks(self) -> list[tuple[float, str]]:
        ticks = [(tick, f"{tick:zg}") for tick in self.ticks] * self.finite
        return ticks + [(own, number(own, 0)) for own in sorted(self.infinite)]


def draw(chart: Chart) -> Drawing:
    values = (value for series in chart.series for value in series.values if value)
    ends = [end for own in values for end in (own.mean, *chart.interval(own)) if math.isfinite(end)]
    ends += [0] * chart.from_zero
    locator = MaxNLocator(5, steps=[1, 2, 5, 10])
    span = locator.nonsingular(min(ends, default=0), max(ends, default=1))
    if chart.shares and span[1] - span[0] < 0.01:
        span = span[0] - 0.01, span[1] + 0.01
    ticks = [round(float(tick), 9) for tick in locator.tick_values(*span)]
    least = 0 if chart.shares or chart.from_zero else -math.inf
    ticks = [tick for tick in ticks if least <= tick <= (1 if chart.shares else math.inf)]
    names = LETTER * max(len(series.name) for series in chart.series)
    infinite = {own.mean for series in chart.series for own in series.values if own} - {*ends}
    return (_lines if chart.steps else _rows)(chart, Axis(ticks, infinite, bool(ends)), names)


def _rows(chart: Chart, axis: Axis, names: float) -> Drawing:
    left, width, bottom = names + 20 + axis.room(-math.inf), 280, 22 * len(chart.series) + 6
    drawing = Drawing(left + width + 30 + axis.room(math.inf), bottom + 42)
    drawing.texts.append(Text((left + width / 2, bottom + 30), chart.label))

    def at(value: float, y: float) -> Point:
        return left + axis.offset(value, width), y

    for tick, words in axis.marks():
        drawing.strokes.append(Stroke([at(tick, 0), at(tick, bottom)], GRID))
        drawing.texts.append(Text(at(tick, bottom + 11), words))
    for line, series in enumerate(chart.series):
        y, ends = 22 * line + 14, []
        drawing.texts.append(Text((names + 8, y), series.name, "end"))
        for value, is_clean in zip(series.values, (True, False), strict=True):
            if value:
                drawing.mark(chart, value, partial(at, y=y), series.colour, open=is_clean)
                ends.append(at(value.mean, y))
        drawing.strokes += [Stroke(ends, series.colour)] * (len(ends) == 2)
    return drawing


def _lines(chart: Chart, axis: Axis, names: float) -> Drawing:
    left, right, top, bottom = (
        62,
        62 + max(270, 36 * len(chart.steps)),
        10,
        180 + axis.room(-math.inf),
    )
    drawing = Drawing(right + 55 + names, max(bottom + 38, top + 17 * len(chart.series)))
    drawing.texts.append(Text((9, (top + bottom) / 2), chart.label, angle=90))
    drawing.texts.append(Text(((left + right) / 2, bottom + 29), chart.step_label))
    gap = (right - left) / len(chart.steps)
    places = [left + gap * (step + 0.5) for step in range(len(chart.steps))]
    drawing.texts += [Text((x, bottom + 12), s) for x, s in zip(places, chart.steps, strict=True)]

    def at(x: float, value: float) -> Point:
        return x, 180 - axis.offset(value, 180 - top)

    for tick, words in axis.marks():
        drawing.strokes.append(Stroke([at(left, tick), at(right, tick)], GRID))
        drawing.texts.append(Text(at(left - 6, tick), words, "end"))
    earlier = Counter[str]()
    for line, series in enumerate(chart.series):
        dashes, y = DASHES[earlier[series.colour] % len(DASHES)], top + 17 * line
        earlier[series.colour] += 1
        known = [(x, value) for x, value in zip(places, series.values, strict=True) if value]
        for points in ([at(x, own.mean) for x, own in known], [(right + 15, y), (right + 43, y)]):
            drawing.strokes.append(Stroke(points, series.colour, dashes))
        drawing.texts.append(Text((right + 49, y), series.name, "start"))
        for x, value in known:
            drawing.mark(chart, value, partial(at, x), series.colour, open=False)
    return drawing
