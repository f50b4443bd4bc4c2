"""`study-defences`: what each way of training buys in distance, and pays in accuracy."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pcbench.report.documents import Document, Entry
from pcbench.report.statistics import Estimate
from pcbench.report.study import Study
from pcbench.report.style import MODE_COLOURS, NORMS, caption, label_rows, mode_legend, panel_grid
from pcbench.report.thesis.pairs import MODEL, Place, model_values, over_models, planned_modes

PLACE = ("dataset", "model", "attack", "norm")
REFERENCES = ("discriminative", "generative")
MEASURES = {
    "clean/accuracy": "clean accuracy",
    "distance/median": "median distance",
    "clean/ece": "calibration error",
}


def table(study: Study) -> Document:
    study.require("min_norm", "cw", "hsj", "ensemble")
    metrics = MEASURES | {
        "attack/success_rate": "attack success",
        "detection/auroc_not_evaded": "AUROC, not evaded",
    }
    rows: list[list[Entry]] = []
    for place in study.places(*PLACE):
        for mode in planned_modes(study):
            values = [model_values(study, metric, {**place, "mode": mode}) for metric in metrics]
            entries = [
                *(_text(Estimate.of(own)) for own in values),
                *(
                    "" if mode == other else _text(over_models(study, place, mode, other))
                    for other in REFERENCES
                ),
            ]
            rows.append([place["dataset"], place["model"], place["norm"], mode, *entries])
    headings = ["dataset", "model", "norm", "mode", *metrics.values()]
    headings += [f"farther than {other}" for other in REFERENCES]
    text = (
        "Means over seeds, with Student's 95% intervals. The last columns are mean differences in "
        "distance on the rows that both models get right. The AUROC is that of log p(x) against an "
        f"attacker who does not try to evade it. {_budgets(study)} {study.statement()}"
    )
    return Document(text, headings, rows)


def figure(study: Study) -> Figure:
    places, modes = study.places(*PLACE), planned_modes(study)
    columns = [*MEASURES.values(), "accuracy against distance"]
    titles = [f"{place['dataset']}: {column}" for place in places for column in columns]
    result, panels = panel_grid(titles, len(columns), (2.9, 2.2))
    for line, place in enumerate(places):
        *dots, curve = panels[line * len(columns) : (line + 1) * len(columns)]
        for axes, metric in zip(dots, MEASURES, strict=True):
            for position, mode in enumerate(modes):
                values = model_values(study, metric, {**place, "mode": mode})
                colour = MODE_COLOURS.get(mode, "black")
                axes.plot(values, [position] * len(values), "o", color=colour, alpha=0.6)
            label_rows(axes, modes if axes is dots[0] else [""] * len(modes))
            if metric != "clean/accuracy":
                axes.set_xlim(0, 1.05 * axes.get_xlim()[1])
        _curves(curve, study, place, modes)
    mode_legend(result, [mode for mode in modes if mode in MODE_COLOURS])
    caption(
        result, f"A dot is one seed; a curve is their mean. {_budgets(study)} {study.statement()}"
    )
    return result


def _curves(axes: Axes, study: Study, place: Place, modes: list[str]) -> None:
    """The accuracy that is left to an attacker with each budget."""
    distances = {name: study.distances(name)["distance"] for name in study.matching(**place)}
    found = np.concatenate([[1e-9], *(own[np.isfinite(own)] for own in distances.values())])
    budgets = np.linspace(0, np.percentile(found, 99), 200)
    for mode in modes:
        models = study.places(*MODEL, **place, mode=mode)
        curves = [
            study.records[name].metrics["clean/accuracy"]
            * (distances[name] > budgets[:, None]).mean(1)
            for name in (study.only(**{**place, **model, "mode": mode}) for model in models)
            if name is not None and len(distances[name])
        ]
        if curves:
            axes.plot(budgets, np.mean(curves, 0), color=MODE_COLOURS.get(mode, "black"))
    axes.set(xlabel=f"{NORMS[place['norm']]} budget, in standardised units", ylim=(0, 1))


def _budgets(study: Study) -> str:
    pairs = (
        f"{dataset} {eps:g}"
        for dataset, eps in study.grid("dataset", "mode.eps")
        if eps is not None
    )
    return f"Training budgets (eps): {', '.join(pairs) or 'none'}."


def _text(estimate: Estimate) -> str | None:
    if not estimate.count:
        return None
    return f"{estimate.mean:z.3f}" + (f" ± {estimate.margin:.3f}" if estimate.count > 1 else "")
