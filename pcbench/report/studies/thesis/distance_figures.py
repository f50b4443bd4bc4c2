"""Figures 5.3 and 5.5 to 5.8, and distance against the size of the training set."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullLocator

from pcbench.report import style
from pcbench.report.documents import MISSING
from pcbench.report.statistics import Estimate
from pcbench.report.studies.study import Study
from pcbench.report.studies.thesis.pairs import (
    DEPTH,
    MODEL,
    THREAT,
    TRAIN_ROWS,
    Place,
    over_models,
    over_rows,
    paired_distances,
    pairing,
)
from pcbench.report.style import MARKERS, NORMS

SUCCESS = "attack/success_rate"
TENTHS = [tenth / 10 for tenth in range(11)]
CIRCUIT_MODES = ("discriminative", "generative")
FROM_BASELINE, BETWEEN_MODES = " distance − the baseline's", ": generative − discriminative"
Series = tuple[str, str, str, Callable[[Place], Estimate | None]]  # colour, marker, label, values


def adversarial_accuracy(study: Study) -> Figure:
    study.require(aim="class")
    threats, modes = study.places(*THREAT), study.modes
    figure, panels = style.panel_grid(list(map(_title, threats)), 3, (3.2, 2.6), share_y=True)
    for axes, threat in zip(panels, threats, strict=True):
        left = [
            [1 - r.metrics[SUCCESS] for r in records if SUCCESS in r.metrics]
            for records in (study.matching(**threat, mode=mode).values() for mode in modes)
        ]
        shares = [np.round(own, 9) for own in left]  # or 1 − 0.9 would fall into the first bin
        axes.hist(shares, TENTHS, stacked=True, color=list(modes.values()))
        axes.set_xlabel("accuracy on the attacked rows")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
    for axes in panels[::3]:
        axes.set_ylabel("models")
    return study.captioned(figure, "Only correctly classified rows are attacked.")


def images(study: Study) -> Figure:
    series = _against_baseline(study, over_rows)
    return _differences(study, ("dataset", *THREAT), "model", series, FROM_BASELINE, "test rows")


def tables(study: Study) -> Figure:
    def at_depth(depth: int, marker: str) -> Series:
        def values(place: Place) -> Estimate | None:
            if not study.places(DEPTH, **place, **{DEPTH: depth}):
                return Estimate.of([])  # too deep for this dataset
            return over_rows(study, {**place, DEPTH: depth}, "generative", "discriminative")

        return "black", marker, f"depth {depth}", values

    series = list(map(at_depth, sorted(depth for (depth,) in study.grid(DEPTH)), cycle(MARKERS)))
    return _differences(study, THREAT, "dataset", series, BETWEEN_MODES, "test rows")


def synthetic(study: Study) -> Figure:
    def if_any(study: Study, place: Place, first: str, second: str) -> Estimate | None:
        estimate = over_models(study, place, first, second)
        return estimate if estimate.count else None

    series = _against_baseline(study, if_any)
    return _differences(study, THREAT, "dataset", series, FROM_BASELINE, "seeds and depths")


def histograms(study: Study) -> Figure:
    study.require(aim="class")
    places, modes = study.places(*MODEL, *THREAT), study.modes
    figure, panels = style.panel_grid(list(map(_title, places)), 2, (4.5, 3))
    for axes, place in zip(panels, places, strict=True):
        names = {mode: study.only(**place, mode=mode) for mode in modes}
        found = {mode: study.distances(name)["distance"] for mode, name in names.items() if name}
        found = {mode: own[np.isfinite(own)] for mode, own in found.items()}
        bins = np.histogram_bin_edges(np.concatenate([[0], *found.values()]), 20).tolist()
        for mode, own in found.items():
            axes.hist(own, bins, color=study.modes[mode], histtype="stepfilled", alpha=0.2)
            axes.hist(own, bins, color=study.modes[mode], histtype="step", linewidth=1.5)
        axes.set(xlabel=f"{NORMS[place['norm']]} distance (standardised units)", ylabel="test rows")
        axes.yaxis.set_major_locator(MaxNLocator(integer=True))
        test = over_rows(study, place, "generative", "discriminative")
        verdict = _verdict(test, len(places)) if test else MISSING
        axes.set_title(f"{axes.get_title('left')}\n{verdict}", loc="left", fontsize=10)
    text = (
        "The distances of the successful attacks. The paired t-test is of generative minus "
        f"discriminative, with Bonferroni's correction. {pairing(study)}"
    )
    return study.captioned(figure, text)


def training_size(study: Study) -> Figure:
    study.require(aim="class")
    places = study.places("dataset", "model", *THREAT)
    figure, panels = style.panel_grid(list(map(_title, places)), 2, (4, 2.8))
    for axes, place in zip(panels, places, strict=True):
        points = {}
        for size in study.places(*place, TRAIN_ROWS, **place):
            both = paired_distances(study, size, *CIRCUIT_MODES)
            if both is not None:
                record = next(iter(study.matching(**size).values()))
                points[record.provenance["train_rows"]] = list(map(Estimate.of, both))
        sizes = sorted(points)
        for position, mode in enumerate(CIRCUIT_MODES):
            own = [points[size][position] for size in sizes]
            shifted = np.array(sizes) * 1.3 ** style.dodge(position, 2)
            means, margins = [e.mean for e in own], [e.margin for e in own]
            axes.errorbar(shifted, means, margins, fmt="o-", color=study.modes.get(mode))
        if sizes:
            axes.set_xscale("log")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.xaxis.set_minor_locator(NullLocator())
        axes.set(xlabel="training rows", ylabel=f"mean {NORMS[place['norm']]} distance")
        axes.set_ylim(bottom=0)
    style.mode_legend(figure, {m: own for m, own in study.modes.items() if m in CIRCUIT_MODES})
    text = f"Bars are 95% intervals over test rows. {pairing(study)}"
    return study.captioned(figure, text, legend=False)


def _against_baseline(study: Study, over: Callable[..., Estimate | None]) -> list[Series]:
    compare = partial(over, study, second="baseline")
    return [(study.modes.get(m, "black"), "o", m, partial(compare, first=m)) for m in CIRCUIT_MODES]


def _differences(
    study: Study,
    panel_axes: Sequence[str],
    row_axis: str,
    series: Sequence[Series],
    measure: str,
    unit: str,
) -> Figure:
    """Dots with intervals: a panel for each place on `panel_axes`, a row for each on `row_axis`."""
    study.require(aim="class")
    places = study.places(*panel_axes)
    rows = [place[row_axis] for place in study.places(row_axis, mode="generative")]
    columns = len(study.grid("attack")) if len(study.grid("norm")) > 1 else 2
    places.sort(key=lambda place: (place.get("dataset", ""), place["norm"]))
    size = (3.3, 1 + len(rows) * max(0.25, 0.16 * len(series)))
    figure, panels = style.panel_grid(list(map(_title, places)), columns, size, share_y=True)
    for axes, place in zip(panels, places, strict=True):
        axes.axvline(0, color="black", linewidth=0.8)
        for position, (colour, marker, _, values) in enumerate(series):
            for line, row in enumerate(rows):
                height = line + style.dodge(position, len(series))
                _dot(axes, values({**place, row_axis: row}), height, colour, marker)
        style.label_rows(axes, rows)
        axes.locator_params(axis="x", nbins=5)
        axes.set_xlabel(NORMS[place["norm"]] + measure)
    style.legend(figure, (own[:3] for own in series))
    text = (
        "Mean difference in adversarial distance, in standardised units, with its 95% interval "
        f"over {unit}, if there are any. {pairing(study)}"
    )
    return study.captioned(figure, text, legend=False)


def _dot(axes: Axes, estimate: Estimate | None, height: float, colour: str, marker: str) -> None:
    if estimate is None:
        axes.text(0, height, f" {MISSING}", color=colour, fontsize=7, va="center")
    elif estimate.count:
        axes.errorbar(estimate.mean, height, xerr=estimate.margin, fmt=marker, color=colour, ms=5)


def _title(place: Place) -> str:
    threat = f"{place['attack']}, {NORMS[place['norm']]}"
    subject = ", ".join(place[axis] for axis in ("dataset", "model") if axis in place)
    return f"{subject}: {threat}" if subject else threat


def _verdict(test: Estimate, tests: int) -> str:
    if np.isnan(p := test.p(tests)):
        return "too few rows to test"
    return f"t({test.count - 1}) = {test.t:.2f}, " + ("p < 0.001" if p < 0.001 else f"p = {p:.3f}")
