"""Image completion, and the price of robustness."""

import math
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pcbench.errors import PcbenchError
from pcbench.report.documents import MISSING
from pcbench.report.studies.study import Study
from pcbench.report.style import MARKERS

HALVES = ("top", "left")
EXAMPLES = 5  # for each half; the first test rows, not chosen ones
OFF, ON, HIDDEN, FLIPPED = range(4)
PALETTE = ListedColormap(["black", "white", "#999999", "#E69F00"])
ERRORS = {"uncorrupted": "clean", "as shown": "transfer", "own attack": "attacked"}


def completion(study: Study) -> Figure:
    study.require("completion")
    modes = study.modes
    labels = ["original", "corrupted\n(flips in orange)", "half hidden"]
    labels += [f"{mode} model\n{_pixel_errors(study, mode)}" for mode in modes]
    figure = Figure((11, 0.95 * len(labels) + 1.5), layout="constrained")
    grid = figure.subplots(len(labels), EXAMPLES * len(HALVES), squeeze=False)
    samples = {record.cell["mode"]: study.samples(name) for name, record in study.records.items()}
    shared = next(iter(samples.values()), None)  # all modes score the same corrupted images
    for column, cells in enumerate(grid.T):
        half = HALVES[column // EXAMPLES]
        images: list[np.ndarray | None] = [None] * len(labels)
        if shared is not None:
            row, hidden = column % len(shared["x"]), shared[f"hidden_{half}"]
            original, corrupted = shared["x"][row], shared["x_transfer"][row]
            marked = np.where(original != corrupted, FLIPPED, corrupted)
            images[:3] = original, marked, np.where(hidden.ravel(), HIDDEN, marked)
            images[3:] = (
                samples[mode][f"transfer_completed_{half}"][row] if mode in samples else None
                for mode in modes
            )
        for axes, image in zip(cells, images, strict=True):
            axes.set(xticks=[], yticks=[])
            if image is None:
                axes.text(0.5, 0.5, MISSING, ha="center", va="center")
            else:
                axes.imshow(image.reshape(hidden.shape), cmap=PALETTE, vmin=OFF, vmax=FLIPPED)
    for axes, label in zip(grid[:, 0], labels, strict=True):
        axes.set_ylabel(label, rotation=0, ha="right", va="center", fontsize=9)
    for dataset, model, h in study.grid("dataset", "model", "h"):
        figure.suptitle(f"Completing {dataset} with {model}, after {h} greedy flips")
    text = (
        "The flips shown are aimed at the generative model; 'own attack' aims them at each model. "
        "A RAT-SPN trains with labels, but completes without them. Percentages are the share of "
        "hidden pixels that differ from the original, over all attacked rows, with the top / left "
        "half hidden. The paper publishes no such number."
    )
    return study.captioned(figure, text, legend=False)


def _pixel_errors(study: Study, mode: str) -> str:
    def errors(prefix: str) -> str:
        values = (study.value(f"{prefix}/pixel_error_{half}", mode=mode) for half in HALVES)
        return " / ".join(MISSING if value is None else f"{value:.2%}" for value in values)

    return "\n".join(f"{label} {errors(prefix)}" for label, prefix in ERRORS.items())


def tradeoff(study: Study) -> Figure:
    study.require("worst_case")
    groups = study.grid("dataset", "model")
    columns = min(3, len(groups))
    lines = math.ceil(len(groups) / columns)
    figure = Figure((2.5 + 5 * columns, 0.9 + 4.2 * lines), layout="constrained")
    markers = dict(zip((h for (h,) in study.grid("h")), cycle(MARKERS), strict=False))
    for position, (dataset, model) in enumerate(groups, 1):
        axes = figure.add_subplot(lines, columns, position)
        axes.set_title(f"{dataset}, {model}", loc="left")
        axes.set(xlabel="clean log-likelihood (nats)", ylabel="certified log-likelihood (nats)")
        axes.grid(alpha=0.3)
        axes.margins(0.1)
        for h, marker in markers.items():
            _draw_budget(axes, study, marker, dataset=dataset, model=model, h=h)
    keys = [("black", marker, f"h = {h}") for h, marker in markers.items()]
    keys += [(colour, "o", mode) for mode, colour in study.modes.items()]
    handles = [Line2D([], [], color=c, marker=m, linestyle="", label=text) for c, m, text in keys]
    figure.legend(handles=handles, loc="outside right upper", frameon=False)
    text = (
        "Each model is trained and certified at the same h. Numbers give λ, which grows along each "
        "line from 0 (generative) to infinity (robust)."
    )
    return study.captioned(figure, text, legend=False)


def _draw_budget(axes: Axes, study: Study, marker: str, **place: object) -> None:
    points = []
    for record in study.matching(**place).values():
        mode = record.cell["mode"]
        weight = {"generative": 0, "robust": math.inf}.get(mode, record.config["mode"].get("lam"))
        points.append(
            (weight, record.metrics["attack/clean_ll"], record.metrics["certified/ll"], mode)
        )
    if len({point[0] for point in points}) < len(points):
        raise PcbenchError(f"Several cells have the same λ at {place}. Sweep one value at a time.")
    points.sort()
    axes.plot([p[1] for p in points], [p[2] for p in points], color="#BBBBBB", zorder=1)
    for weight, clean, bound, mode in points:
        axes.plot(clean, bound, marker, color=study.modes[mode])
        if mode == "regularized":
            axes.annotate(
                f"{weight:g}",
                (clean, bound),
                (0, 6),
                textcoords="offset points",
                ha="center",
                fontsize=8,
            )
    planned = sum(place.items() <= cell.items() for cell in study.manifest.cells.values())
    if len(points) < planned:
        note = f"h = {place['h']}: {planned - len(points)} {MISSING}"
        axes.set_title(f"{axes.get_title('right')}  {note}", loc="right", fontsize=8)
