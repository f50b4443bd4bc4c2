"""Figures 5.1, 5.2 and E.1: accuracy under corruptions."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from pcbench.report import style
from pcbench.report.documents import MISSING
from pcbench.report.statistics import Estimate, wilson
from pcbench.report.studies.study import Study
from pcbench.report.studies.thesis.pairs import model_values

COLUMNS = 4
PREFIX = "corrupted/accuracy_"
SOURCES = {
    "official": "Corruptions: the official MNIST-C archive.",
    "generated": "Corruptions: generated from MNIST-C's parameters, not the official archive.",
}


def relative_noise(study: Study) -> Figure:
    return _noise(study, "relative_accuracy", "accuracy / clean accuracy")


def absolute_noise(study: Study) -> Figure:
    return _noise(study, "accuracy", "accuracy")


def mnist_c(study: Study) -> Figure:
    study.require("mnist_c")
    places, modes = study.places("dataset", "model"), study.modes
    shown = {"uncorrupted": "attack/clean_accuracy"} | {n: PREFIX + n for n in corruptions(study)}
    titles = [", ".join(place.values()) for place in places]
    figure, panels = style.panel_grid(titles, 4 if len(places) == 4 else 3, (2.7, 5.5), True)
    for axes, place in zip(panels, places, strict=True):
        for position, (mode, colour) in enumerate(modes.items()):
            heights = np.arange(len(shown)) + style.dodge(position, len(modes))
            record = study.record(**place, mode=mode)
            if record and record.beats_majority() is not False:
                metrics = record.metrics
                means = np.array([metrics[metric] for metric in shown.values()])
                ends = np.array([wilson(mean, metrics["attack/samples"]) for mean in means]).T
                bars = abs(ends - means)
                axes.errorbar(means, heights, xerr=bars, fmt="o", color=colour, ms=4, clip_on=False)
            elif study.places("mode", **place, mode=mode):
                text = "no better than the majority" if record else MISSING
                axes.text(0.05, heights[0], text, color=colour, va="center")
        style.label_rows(axes, list(shown))
        axes.set(xlabel="accuracy", xlim=(0, 1))
    text = f"Bars are Wilson's 95% intervals over test rows. {source(study)}"
    return study.captioned(figure, text)


def corruptions(study: Study) -> list[str]:
    metrics = (name for record in study.records.values() for name in record.metrics)
    return list(dict.fromkeys(name.removeprefix(PREFIX) for name in metrics if PREFIX in name))


def source(study: Study) -> str:
    return " ".join(SOURCES[name] for (name,) in study.grid("attack.source"))


def _noise(study: Study, measure: str, label: str) -> Figure:
    study.require("noise")
    places, modes, sigmas = study.places("dataset"), study.modes, corruptions(study)
    titles = [place["dataset"] for place in places]
    figure, panels = style.panel_grid(titles, COLUMNS, (2.6, 2.3), share_y=True)
    for axes, place in zip(panels, places, strict=True):
        for position, (mode, colour) in enumerate(modes.items()):
            own = [
                Estimate.of(model_values(study, f"corrupted/{measure}_{s}", place | {"mode": mode}))
                for s in sigmas
            ]
            shifted = np.array(sigmas, float) * 1.3 ** style.dodge(position, len(modes))
            means, margins = [e.mean for e in own], [e.margin for e in own]
            axes.errorbar(shifted, means, margins, fmt="o-", color=colour, ms=4, elinewidth=0.8)
        if sigmas and study.matching(**place):
            axes.set_xscale("log")
            axes.set_xticks(list(map(float, sigmas)), sigmas)
        else:
            axes.text(0.5, 0.5, MISSING, ha="center", transform=axes.transAxes)
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set(xlabel="σ of the noise", ylim=(0, 1 if measure == "accuracy" else 1.1))
    for axes in panels[::COLUMNS]:
        axes.set_ylabel(label)
    text = (
        "Means over the depths or architectures of a mode (the reference CNN is a baseline), with "
        "Student's 95% interval, which the axis may cut; a single model has none."
    )
    return study.captioned(figure, text)
