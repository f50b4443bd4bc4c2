"""`study-certified`: proven accuracy beside the published figures, and how tight the proof is."""

import math
from statistics import fmean
from typing import Any

from pcbench.errors import PcbenchError
from pcbench.report.documents import NOT_APPLICABLE, Document, Entry
from pcbench.report.studies.published import published, source_of
from pcbench.report.studies.study import Study
from pcbench.results.metrics import METRICS

PUBLISHED = "study-certified"
PLACE = ("dataset", "model", "model.binned", "mode", "norm", "attack.eps", "attack.h")
MEASURES = ("clean/accuracy", "certified/accuracy", "attacked/accuracy", "certified/ratio")
RATIO = "'proven / found' is the median of a row's proven radius over the closest distance found."


def accuracy(study: Study) -> Document:
    rows: list[list[Entry]] = []
    for place in _places(study):
        values = (_mean(study, metric, place) for metric in MEASURES)
        rows.append([place["dataset"], _model(place), place["mode"], _threat(place), *values])
        rows[-1].append(_published(place))
    labels = (METRICS[name].label.replace("\n", " ") for name in MEASURES)
    headings = ["dataset", "model", "mode", "threat", *labels, "published, certified"]
    credit = f"Published figures are from {source_of(PUBLISHED)}."
    if not any(row[-1] for row in rows):
        headings, rows, credit = headings[:-1], [row[:-1] for row in rows], ""
    sentences = [
        "The true accuracy under the threat lies between the certified and the attacked one. The "
        "proof is looser for some modes, so certified accuracies alone do not rank them.",
        RATIO,
        "Budgets are in standard deviations, or with 'of range' in pixels from 0 to 1.",
        f"{NOT_APPLICABLE}: no better than the majority class.",
        credit,
        study.statement(),
    ]
    return Document(" ".join(filter(None, sentences)), headings, rows, decimals=3)


def tightness(study: Study) -> Document | None:
    """Over the tables alone: the images have other models."""
    places = [place for place in _places(study) if not _on_images(place)]
    tables = list(dict.fromkeys(place["dataset"] for place in places))
    ratios: dict[tuple[str, str, str], dict[str, float | None]] = {}
    for place in places:
        line = ratios.setdefault((_model(place), place["mode"], _threat(place)), {})
        line[place["dataset"]] = _mean(study, "certified/ratio", place)
    rows: list[list[Entry]] = []
    for names, line in ratios.items():
        values = [line.get(table, math.nan) for table in tables]
        rows.append([*names, *values, _mean_of_all(values)])
    text = f"How tight the proof is. {RATIO} It says nothing of robustness. {study.statement()}"
    return Document(text, ["model", "mode", "threat", *tables, "mean"], rows) if rows else None


def _places(study: Study) -> list[dict[str, Any]]:
    if not all(kinds.attack.proves for kinds in study.manifest.kinds.values()):
        raise PcbenchError(
            f"{study.name} shows only attack=certify. Run other attacks without experiment=."
        )
    places = study.places(*PLACE, "threat.units")
    return sorted(places, key=lambda place: (not _in_pixels(place), not _on_images(place)))


def _mean(study: Study, metric: str, place: dict[str, Any]) -> float | None:
    """Over the seeds."""
    records = (study.record(**place, seed=seed) for (seed,) in study.grid("seed", **place))
    return _mean_of_all([own.metrics.get(metric, math.nan) if own else None for own in records])


def _mean_of_all(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if len(known) == len(values) else None


def _in_pixels(place: dict[str, Any]) -> bool:
    return bool(place["threat.units"] == "range")


def _on_images(place: dict[str, Any]) -> bool:
    return _in_pixels(place) or place["model"].startswith("conv")


def _model(place: dict[str, Any]) -> str:
    return f"{place['model']}{', binned' * bool(place['model.binned'])}"


def _threat(place: dict[str, Any]) -> str:
    parts = [] if place["attack.h"] is None else [f"h {place['attack.h']}"]
    if place["norm"]:
        parts.append(f"{place['norm']} {place['attack.eps']:g}{' of range' * _in_pixels(place)}")
    return ", ".join(parts)


def _published(place: dict[str, Any]) -> Entry:
    figures = published(PUBLISHED, "certified", place["dataset"], _threat(place))
    return "" if figures == NOT_APPLICABLE else figures
