"""Figures 3.1 and 5.4: corrupted and adversarial images. They show the first rows, unchosen."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pcbench.report import style
from pcbench.report.documents import MISSING
from pcbench.report.studies.study import Study
from pcbench.report.studies.thesis.corruption_figures import source
from pcbench.report.studies.thesis.pairs import MODEL, THREAT
from pcbench.report.style import NORMS
from pcbench.results.record import Record

EXAMPLES = 8
CORRUPTED_EXAMPLES = 3
LAYOUT = (4, 4)  # the original and fifteen corruptions


def corrupted_images(study: Study) -> Figure:
    study.require("mnist_c")
    figure = Figure((9, 4.8), layout="constrained")
    panels = figure.subplots(*LAYOUT).ravel()
    for axes in panels:
        axes.set_axis_off()
    if name := study.only():
        samples = study.samples(name)
        groups = {"uncorrupted": samples["x"]} | {
            str(kind): samples["x_adv"][samples["corruption"] == kind]
            for kind in dict.fromkeys(samples["corruption"])
        }
        for axes, (title, rows) in zip(panels, groups.items(), strict=True):
            _show(axes, study.records[name], rows[:CORRUPTED_EXAMPLES], samples["x"])
            axes.set_title(title, fontsize=10)
    else:
        panels[0].set_title(MISSING)
    style.caption(figure, f"{source(study)} {study.statement(warnings=False)}")
    return figure


def adversarial_images(study: Study) -> Figure:
    study.require(aim="class")
    places = sorted(study.places(*MODEL, *THREAT, "mode"), key=lambda place: place["attack"])
    names = [study.only(**place) for place in places]
    samples = {name: study.samples(name) for name in names if name}
    indices = [own["indices"] for own in samples.values()]
    shared = reduce(np.intersect1d, indices)[:EXAMPLES] if indices else np.empty(0)
    figure = Figure((1.6 + 1.05 * EXAMPLES, 2.3 + 1.15 * len(places)), layout="constrained")
    grid = figure.subplots(1 + len(places), EXAMPLES, squeeze=False)
    for axes in grid.ravel():
        axes.set(xticks=[], yticks=[], frame_on=False)
    grid[0, 0].set_ylabel("original", rotation=0, ha="right", va="center")
    for line, place, name in zip(grid[1:], places, names, strict=True):
        label = f"{place['mode']}\n{place['attack']}, {NORMS[place['norm']]}"
        line[0].set_ylabel(label, rotation=0, ha="right", va="center")
        line[0].yaxis.label.set_color(study.modes[place["mode"]])
        if name is None:
            line[0].text(0.5, 0.5, MISSING, ha="center")
            continue
        own, record = samples[name], study.records[name]
        for top, axes, row in zip(grid[0], line, own["indices"].searchsorted(shared), strict=False):
            _show(top, record, [own["x"][row]], own["x"])
            top.set_title(f"class {own['y'][row]}", fontsize=9)
            _show(axes, record, [own["x_adv"][row]], own["x"])
            found = f"{own['predicted'][row]} at {own['distance'][row]:.2f}"
            axes.set_title(found if own["success"][row] else "none found", fontsize=9)
    models = "; ".join(map(", ".join, study.grid("dataset", "model")))
    text = (
        f"{models}. The first test rows that every cell attacked. Above each example stand its "
        "predicted class and its distance in standardised units."
    )
    return study.captioned(figure, text, legend=False)


def _show(
    axes: Axes, record: Record, rows: Sequence[np.ndarray] | np.ndarray, clean: np.ndarray
) -> None:
    images = np.hstack([row.reshape(record.provenance["image_shape"]) for row in rows])
    axes.imshow(images, cmap="gray", vmin=clean.min(), vmax=clean.max(), interpolation="nearest")
