"""`comparison.png`: the charts that have a row or a band for each mode, one below the other."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Polygon
from matplotlib.transforms import Affine2D

from pcbench.report.overview.band_chart import draw_bands
from pcbench.report.overview.bands import Bands
from pcbench.report.overview.charts import charts
from pcbench.report.overview.comparison import Panel
from pcbench.report.overview.drawing import AREA_OPACITY, LETTER, Text, draw

LINE, MARGIN = 17.0, 16.0  # pixels, which are drawn as points
ALIGNMENT = {"start": "left", "middle": "center", "end": "right"}


def save_comparison(panels: Sequence[Panel], bands: Sequence[Bands], path: Path) -> None:
    shown = []
    for panel in panels:
        shown += [(panel, own.title, draw_bands(own)) for own in bands if own.panel is panel]
        shown += [(panel, own.title, draw(own)) for own in charts(panel) if not own.steps]
    figure, width, top = Figure(), max(drawing.width for *_, drawing in shown), 0.0
    page = Affine2D()  # from the top left, to the figure's shares; known once all is placed
    for panel, title, drawing in shown:
        heading = f"{panel.title}. {title}. {panel.attack.caveat}"
        lines = textwrap.wrap(heading, int(width / LETTER))
        for number, words in enumerate(lines):
            at = drawing.width - width, LINE * (number - len(lines))
            drawing.texts.append(Text(at, words, "start"))
        top += LINE * len(lines) + MARGIN
        shift = Affine2D().translate(MARGIN + width - drawing.width, top)
        place = shift + page + figure.transFigure
        for outline, colour in drawing.areas:
            figure.add_artist(Polygon(outline, fc=colour, alpha=AREA_OPACITY, transform=place))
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
