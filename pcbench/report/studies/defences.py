"""`study-defences`: what each way of training buys in distance, and pays in accuracy."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pcbench.report.documents import Document, Entry
from pcbench.report.statistics import Estimate
from pcbench.report.studies.study import Study
from pcbench.report.studies.thesis.pairs import Place, model_values, over_models
from pcbench.report.style import NORMS, label_rows, panel_grid
from pcbench.results.metrics import METRICS

PLACE = ("dataset", "model", "attack", "norm")
REFERENCES = ("discriminative", "generative")
MEASURES = ("clean/accuracy", "distance/median", "clean/ece")


def table(study: Study) -> Document:
    study.require(aim="class", minimising=True)
    metrics = (*MEASURES, "attack/success_rate", "detection/auroc_not_evaded")
    rows: list[list[Entry]] = []
    for place in study.places(*PLACE):
        for mode in study.modes:
            values = [model_values(study, metric, {**place, "mode": mode}) for metric in metrics]
            entries = [
                *(_text(Estimate.of(own)) for own in values),
                *(
                    "" if mode == other else _text(over_models(study, place, mode, other))
                    for other in REFERENCES
                ),
            ]
            rows.append([place["dataset"], place["model"], place["norm"], mode, *entries])
    headings = ["dataset", "model", "norm", "mode", *map(_label, metrics)]
    headings += [f"farther than {other}" for other in REFERENCES]
    text = (
        "Means over seeds, with Student's 95% intervals. The last columns are mean differences in "
        "distance on the rows that both models get right. The AUROC is that of log p(x) against an "
        f"attacker who does not try to evade it. {_budgets(study)} {study.statement()}"
    )
    return Document(text, headings, rows)


def figure(study: Study) -> Figure:
    places, modes = study.places(*PLACE), study.modes
    columns = [*map(_label, MEASURES), "accuracy against distance"]
    titles = [f"{place['dataset']}: {column}" for place in places for column in columns]
    result, panels = panel_grid(titles, len(columns), (2.9, 2.2))
    for line, place in enumerate(places):
        *dots, curve = panels[line * len(columns) : (line + 1) * len(columns)]
        for axes, metric in zip(dots, MEASURES, strict=True):
            for position, mode in enumerate(modes):
                values = model_values(study, metric, {**place, "mode": mode})
                axes.plot(values, [position] * len(values), "o", color=modes[mode], alpha=0.6)
            label_rows(axes, list(modes) if axes is dots[0] else [""] * len(modes))
            if metric != "clean/accuracy":
                axes.set_xlim(0, 1.05 * axes.get_xlim()[1])
            else:
                axes.set_xlim(max(0, axes.get_xlim()[0]), min(1, axes.get_xlim()[1]))
        _curves(curve, study, place, modes)
    return study.captioned(result, f"A dot is one seed; a curve is their mean. {_budgets(study)}")


def _curves(axes: Axes, study: Study, place: Place, modes: dict[str, str]) -> None:
    """The accuracy that is left to an attacker with each budget."""
    distances = {name: study.distances(name)["distance"] for name in study.matching(**place)}
    found = np.concatenate([[1e-9], *(own[np.isfinite(own)] for own in distances.values())])
    budgets = np.linspace(0, np.percentile(found, 99), 200)
    for mode in modes:
        curves = [  # the dots have shown that each is another model's
            record.metrics["clean/accuracy"] * (distances[name] > budgets[:, None]).mean(1)
            for name, record in study.matching(**place, mode=mode).items()
            if len(distances[name])
        ]
        if curves:
            axes.plot(budgets, np.mean(curves, 0), color=modes[mode])
    axes.set(xlabel=f"{NORMS[place['norm']]} budget, in standardised units", ylim=(0, 1))


def _label(name: str) -> str:
    return METRICS[name].label.replace("\n", " ")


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
