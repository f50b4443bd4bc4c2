"""Each mode's clean score, and how far the attack pulls it down."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pcbench.report.comparison import Panel
from pcbench.report.style import AXIS_LABELS, MODE_COLOURS

COLUMNS = 2
TITLE_WIDTH = 42  # characters


@matplotlib.rc_context({"text.parse_math": False})
def save_comparison(panels: Sequence[Panel], path: Path) -> None:
    lines = [panels[start : start + COLUMNS] for start in range(0, len(panels), COLUMNS)]
    heights = [1.45 + 0.28 * max(len(panel.rows) for panel in line) for line in lines]
    label = max(len(row.mode + row.label) for panel in panels for row in panel.rows)
    width = (3.8 + 0.08 * label) * len(lines[0])
    figure = Figure((width, sum(heights) + 0.4), layout="constrained")
    grid = figure.add_gridspec(len(lines), len(lines[0]), height_ratios=heights)
    for position, panel in enumerate(panels):
        _draw(figure.add_subplot(grid[divmod(position, COLUMNS)]), panel)
    markers = [
        Line2D([], [], marker="o", linestyle="", color="black", markerfacecolor=face, label=name)
        for name, face in (("clean", "white"), ("under attack", "black"))
    ]
    figure.legend(handles=markers, loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(path, dpi=150)


def _draw(axes: Axes, panel: Panel) -> None:
    for position, row in enumerate(panel.rows):
        colour = MODE_COLOURS.get(row.mode, "black")
        clean, attacked = panel.clean(row), row.metrics.get(f"attacked/{panel.measure}")
        for estimate in filter(None, (clean, attacked)):
            axes.plot(estimate.interval, [position] * 2, color=colour, alpha=0.25, linewidth=7)
        axes.plot(clean.mean, position, "o", color=colour, markerfacecolor="white", markersize=9)
        if attacked is not None:
            axes.plot([attacked.mean, clean.mean], [position] * 2, color=colour, zorder=1)
            axes.plot(attacked.mean, position, "o", color=colour)
    axes.set_yticks(range(len(panel.rows)), [f"{row.mode}  {row.label}" for row in panel.rows])
    axes.set_ylim(len(panel.rows) - 0.5, -0.5)
    axes.set_xlabel(AXIS_LABELS[panel.measure])
    one_step = " (a single step)" * (panel.rows[0].settings["attack"] == "fgm")
    axes.set_title(textwrap.fill(panel.title + one_step, TITLE_WIDTH), loc="left", fontsize=11)
    axes.grid(axis="x", alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
