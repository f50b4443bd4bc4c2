"""What all figures share: a colour for each mode, grids of panels, legends and captions."""

import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pcbench.results.kinds import ModeKind

# Seven from the colour-blind-safe palette of Okabe and Ito, and dark ones for the further modes.
PALETTE: tuple[str, ...] = (
    "#7F7F7F",
    "#E69F00",
    "#56B4E9",
    "#0072B2",
    "#CC79A7",
    "#009E73",
    "#D55E00",
)
PALETTE += ("#4B2991", "#8C510A", "#3B4A52")
MARKERS = "osD^vP"
AXIS_LABELS = {"ll": "mean test log-likelihood (nats)", "accuracy": "test accuracy"}
NORMS = {"l2": "ℓ2", "linf": "ℓ∞"}


def colour(mode: ModeKind) -> str:
    return "black" if mode.rank is None else PALETTE[mode.rank % len(PALETTE)]


def panel_grid(
    titles: Sequence[str], columns: int, size: tuple[float, float], share_y: bool = False
) -> tuple[Figure, list[Axes]]:
    """`size` is that of one panel, in inches."""
    columns = max(1, min(columns, len(titles)))
    lines = max(1, math.ceil(len(titles) / columns))
    figure = Figure(
        (max(7.5, 1.5 + size[0] * columns), 1.5 + size[1] * lines), layout="constrained"
    )
    panels: list[Axes] = []
    for position, title in enumerate(titles):
        shared = panels[0] if share_y and panels else None
        axes = figure.add_subplot(lines, columns, position + 1, sharey=shared)
        axes.set_title(title, loc="left", fontsize=10)
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(alpha=0.3)
        axes.set_axisbelow(True)
        axes.tick_params(labelleft=not share_y or position % columns == 0)
        panels.append(axes)
    return figure, panels


def label_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Categories down the vertical axis, the first on top."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 0.5, -0.5)


def dodge(position: int, count: int) -> float:
    """How far to shift one of `count` series, so that those of one category do not overlap."""
    return (position - (count - 1) / 2) * 0.7 / count


def legend(figure: Figure, keys: Iterable[tuple[str, str, str]]) -> None:
    """`keys` holds (colour, marker, label)."""
    handles = [Line2D([], [], color=c, marker=m, linestyle="", label=text) for c, m, text in keys]
    figure.legend(handles=handles, loc="outside upper center", ncols=len(handles), frameon=False)


def mode_legend(figure: Figure, colours: Mapping[str, str]) -> None:
    legend(figure, ((own, "o", mode) for mode, own in colours.items()))


def caption(figure: Figure, text: str) -> None:
    wrapped = textwrap.fill(text, int(15 * figure.get_figwidth()))
    figure.supxlabel(wrapped, fontsize=8, x=0.01, ha="left", parse_math=False)
