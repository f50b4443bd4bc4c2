"""Lay out the bands of one threat, over a linear axis of budgets."""

from collections import Counter

import numpy as np
from matplotlib.ticker import MaxNLocator

from pcbench.report.overview.bands import Bands
from pcbench.report.overview.drawing import DASHES, GRID, LETTER, Drawing, Point, Stroke, Text
from pcbench.report.style import colour

LEFT, RIGHT, TOP, BOTTOM = 52, 402, 18, 238
PROVEN, FOUND = 2.2, 0.9  # the edges' widths


def draw_bands(bands: Bands) -> Drawing:
    budgets, curves = bands.curves()
    if bands.counts_changes and not bands.unread:  # each count holds until the next
        budgets = np.repeat([*budgets, budgets[-1] + 1], 2)[1:-1]
        curves = np.repeat(curves, 2, axis=-1)
    names = [bands.contest.name(row) for row in bands.rows]
    width = RIGHT + 55 + LETTER * max(map(len, names))
    drawing = Drawing(width, max(BOTTOM + 38, TOP + 17 * len(names)))
    last = max(budgets[-1], bands.contest.budget or 0)

    def at(budget: float, accuracy: float) -> Point:
        return LEFT + (RIGHT - LEFT) * budget / last, BOTTOM + (TOP - BOTTOM) * accuracy

    drawing.texts.append(Text((9, (TOP + BOTTOM) / 2), "accuracy", angle=90))
    drawing.texts.append(Text(((LEFT + RIGHT) / 2, BOTTOM + 29), bands.axis))
    for share in np.linspace(0, 1, 6):
        drawing.strokes.append(Stroke([at(0, share), at(last, share)], GRID, width=1))
        drawing.texts.append(Text((LEFT - 6, at(0, share)[1]), f"{share:.1f}", "end"))
    ticks = MaxNLocator(8, steps=[1, 2, 5, 10], integer=bands.counts_changes).tick_values(0, last)
    for tick in (tick for tick in ticks if 0 <= tick <= last):
        x, _ = at(tick, 0)
        drawing.strokes.append(Stroke([(x, BOTTOM), (x, BOTTOM + 4)], "#999", width=1))
        drawing.texts.append(Text((x, BOTTOM + 13), f"{round(tick, 9):zg}"))
    if (budget := bands.contest.budget) is not None:
        drawing.strokes.append(Stroke([at(budget, 0), at(budget, 1)], "#777777", (3, 3), 1))
        drawing.texts.append(Text((at(budget, 1)[0], TOP - 10), "budget"))

    earlier = Counter[str]()
    for number, (row, edges) in enumerate(zip(bands.rows, curves, strict=True)):
        own, y = colour(row.kinds.mode), TOP + 17 * number
        dashes = DASHES[earlier[own] % len(DASHES)]
        earlier[own] += 1
        band = [list(map(at, budgets, edge)) for edge in edges]
        key = [[(RIGHT + 15, y + shift), (RIGHT + 43, y + shift)] for shift in (4, -4)]
        for proven, found in (band, key):
            drawing.areas.append((proven + found[::-1], own))
            drawing.strokes.append(Stroke(proven, own, dashes, PROVEN))
            drawing.strokes.append(Stroke(found, own, dashes, FOUND))
        drawing.texts.append(Text((RIGHT + 49, y), names[number], "start"))
    return drawing
