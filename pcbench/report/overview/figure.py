"""`comparison.png`: the page's charts that have a row for each mode, one below the other."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle
from matplotlib.transforms import Affine2D

from pcbench.report.overview.charts import charts
from pcbench.report.overview.comparison import Panel
from pcbench.report.overview.drawing import LETTER, Text, draw

LINE, MARGIN = 17.0, 16.0  # pixels, which are drawn as points
ALIGNMENT = {"start": "left", "middle": "center", "end": "right"}


def save_comparison(panels: Sequence[Panel], path: Path) -> None:
    shown = [(panel, own) for panel in panels for own in charts(panel) if not own.steps]
    drawings = [draw(chart) for _, chart in shown]
    figure, width, top = Figure(), max(drawing.width for drawing in drawings), 0.0
    page = Affine2D()  # from the top left, to the figure's shares; known once all is placed
    for (panel, chart), drawing in zip(shown, drawings, strict=True):
        heading = f"{panel.title}. {chart.title}. {panel.attack.caveat}"
        lines = textwrap.wrap(heading, int(width / LETTER))
        for number, words in enumerate(lines):
            at = drawing.width - width, LINE * (number - len(lines))
            drawing.texts.append(Text(at, words, "start"))
        top += LINE * len(lines) + MARGIN
        shift = Affine2D().translate(MARGIN + width - drawing.width, top)
        place = shift + page + figure.transFigure
        for points, colour, dashes, thickness, opacity in drawing.strokes:
            x, y = zip(*points, strict=True)
            line = Line2D(x, y, linewidth=thickness, color=colour, alpha=opacity, transform=place)
            line.set(dashes=dashes, solid_capstyle="butt")
            figure.add_artist(line)
        for at, radius, edge, fill in drawing.dots:
            figure.add_artist(Circle(at, radius, ec=edge, fc=fill, transform=place, zorder=3))
        for at, words, anchor, angle in drawing.texts:
            text = figure.text(*at, words, transform=place, parse_math=False, size=12)
            text.set(ha=ALIGNMENT[anchor], va="center", rotation=angle)
        top += drawing.height
    width, height = width + 2 * MARGIN, top + MARGIN
    page.scale(1 / width, -1 / height).translate(0, 1)
    figure.set_size_inches(width / 72, height / 72)
    figure.savefig(path, dpi=110, bbox_inches="tight")
