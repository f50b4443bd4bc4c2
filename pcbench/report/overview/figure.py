"""`comparison.png` and `comparison.pdf`: the page's charts, painted by matplotlib."""

import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from matplotlib import rc_context
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Polygon
from matplotlib.transforms import Affine2D

from pcbench.report.overview.band_chart import draw_bands
from pcbench.report.overview.bands import Bands
from pcbench.report.overview.charts import charts, lineup_charts
from pcbench.report.overview.comparison import Panel
from pcbench.report.overview.drawing import AREA_OPACITY, LETTER, Drawing, Text, draw
from pcbench.report.overview.lineups import Lineup

LINE, MARGIN = 17.0, 16.0  # pixels, which are drawn as points
ALIGNMENT = {"start": "left", "middle": "center", "end": "right"}


class Plate(NamedTuple):
    heading: str
    drawing: Drawing
    by_mode: bool = True  # whether it has a row or a band for each mode, and not a line


def plates(
    lineups: Sequence[Lineup], panels: Sequence[Panel], bands: Sequence[Bands]
) -> Iterator[Plate]:
    for lineup in (own for own in lineups if own.several_models):
        caveat = lineup.rows[0].kinds.attack.caveat
        for chart in lineup_charts(lineup):
            yield Plate(f"{lineup.title}. {chart.title}. {caveat}", draw(chart))
    for panel in panels:
        heading = "{}. {}. {}".format
        for own in (own for own in bands if own.panel is panel):
            yield Plate(heading(panel.title, own.title, panel.attack.caveat), draw_bands(own))
        for chart in charts(panel):
            words = heading(panel.title, chart.title, panel.attack.caveat)
            yield Plate(words, draw(chart), not chart.steps)


def save_picture(shown: Sequence[Plate], path: Path) -> None:
    """One below the other."""
    _painted([own for own in shown if own.by_mode]).savefig(path, dpi=110)


def save_pages(shown: Sequence[Plate], path: Path) -> None:
    """One on each page, with fonts of the kind that publishers accept."""
    with rc_context({"pdf.fonttype": 42}), PdfPages(path, metadata={"CreationDate": None}) as pages:
        for plate in shown:
            pages.savefig(_painted([plate]))


def _painted(shown: Sequence[Plate]) -> Figure:
    figure, width, top = Figure(), max(own.drawing.width for own in shown), 0.0
    page = Affine2D()  # from the top left, to the figure's shares; known once all is placed
    for heading, drawing, _ in shown:
        lines = textwrap.wrap(heading, int(width / LETTER))
        above = [
            Text((drawing.width - width, LINE * (number - len(lines))), words, "start")
            for number, words in enumerate(lines)
        ]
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
        for at, words, anchor, angle in (*drawing.texts, *above):
            text = figure.text(*at, words, transform=place, parse_math=False, size=12)
            text.set(ha=ALIGNMENT[anchor], va="center", rotation=angle)
        top += drawing.height
    width, height = width + 2 * MARGIN, top + MARGIN
    page.scale(1 / width, -1 / height).translate(0, 1)
    figure.set_size_inches(width / 72, height / 72)
    return figure
