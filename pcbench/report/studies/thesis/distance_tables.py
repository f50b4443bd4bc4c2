"""Adversarial distances, and tests of whether generative circuits have larger ones."""

import math
from collections.abc import Sequence
from dataclasses import replace

from pcbench.report.documents import MISSING, Document, Entry
from pcbench.report.statistics import Estimate
from pcbench.report.studies.published import published
from pcbench.report.studies.study import Study
from pcbench.report.studies.thesis.pairs import (
    DEPTH,
    MODEL,
    THREAT,
    TRAIN_ROWS,
    Place,
    model_values,
    over_models,
    over_rows,
    paired_distances,
    pairing,
)
from pcbench.report.warnings import span

ALPHA = 0.05
COMPARED = ("generative", "discriminative")
TEST = ["difference", "low", "high", "SD", "t", "p", "p, corrected", "significant"]
SUCCESS = [f"success, {mode}" for mode in COMPARED]


def distances(study: Study) -> Document:
    """Appendix F."""
    study.require(aim="class")
    shown = ("attack/samples", "attack/success_rate", "distance/median", "distance/mean")
    rows = []
    for place in study.places("dataset", DEPTH, *THREAT, "mode"):
        values = (study.value(metric, **place) for metric in shown)
        rows.append([*place.values(), *values, published(study.name, "distance", *place.values())])
    caption = (
        "Adversarial distance in standardised units. The mean is over the rows on which the "
        f"attack succeeded; the median counts a failure as infinite. {study.statement()}"
    )
    headings = ["dataset", "depth", *THREAT, "mode", "rows", "success", "median", "mean"]
    return Document(caption, [*headings, "mean, thesis"], rows, decimals=3)


def tests_over_tables(study: Study) -> Document:
    """Table 5.1."""
    document = _tests_over_models(study, THREAT, "each dataset at each depth")
    for row in document.rows:
        row += [published(study.name, column, *row[:2]) for column in ("mean", "p")]
    caption = (
        f"{document.caption} The thesis's p is uncorrected, of 23 pairs, and its cw in linf "
        "stopped at 0.3."
    )
    headings = [*document.headings, "difference, thesis", "p, thesis"]
    return replace(document, caption=caption, headings=headings)


def tests_over_seeds(study: Study) -> Document:
    return _tests_over_models(study, ("dataset", *THREAT), "each depth with each seed")


def tests_over_rows(study: Study) -> Document:
    study.require(aim="class")
    places = study.places(*MODEL, *THREAT, mode="generative")
    rows = []
    for place in places:
        both = paired_distances(study, place, *COMPARED)
        means = [None] * 2 if both is None else [Estimate.of(own).mean for own in both]
        records = [study.record(**place, mode=mode) for mode in COMPARED]
        size = records[0].provenance["train_rows"] if records[0] else place[TRAIN_ROWS]
        epochs = "/".join(str(own.provenance["epochs"]) if own else MISSING for own in records)
        about = place["dataset"], place["model"], size, *(place[a] for a in ("seed", *THREAT))
        test = _test(over_rows(study, place, *COMPARED), len(places))
        rows.append([*about, epochs, *means, *test, *_success(study, place)])
    headings = ["dataset", "model", "training rows", "seed", *THREAT, "epochs", *COMPARED, "rows"]
    caption = _caption(study, "each test row; one pair of models says nothing of other seeds")
    return Document(caption, [*headings, *TEST, *SUCCESS], rows, decimals=3)


def _tests_over_models(study: Study, axes: Sequence[str], unit: str) -> Document:
    study.require(aim="class")
    places = study.places(*axes)
    rows = []
    for place in places:
        test = _test(over_models(study, place, *COMPARED), len(places))
        rows.append([*place.values(), _paired_rows(study, place), *test, *_success(study, place)])
    headings = [*axes, "rows a pair", "pairs", *TEST, *SUCCESS]
    return Document(_caption(study, unit), headings, rows, decimals=3)


def _test(difference: Estimate | None, tests: int) -> list[Entry]:
    if difference is None:
        return [None] * (1 + len(TEST))
    corrected = difference.p(tests)
    return [
        difference.count,
        difference.mean,
        *difference.interval,
        difference.deviation,
        difference.t,
        *("<0.001" if p < 0.001 else p for p in (difference.p(), corrected)),
        math.nan if math.isnan(corrected) else "yes" if corrected < ALPHA else "no",
    ]


def _paired_rows(study: Study, place: Place) -> Entry:
    pairs = (over_rows(study, own, *COMPARED) for own in study.places(*MODEL, *THREAT, **place))
    counts = [pair.count for pair in pairs if pair]
    return span(counts) if counts else None


def _success(study: Study, place: Place) -> list[Entry]:
    rates = (model_values(study, "attack/success_rate", {**place, "mode": m}) for m in COMPARED)
    return [Estimate.of(own).mean if own else None for own in rates]


def _caption(study: Study, unit: str) -> str:
    return (
        "Generative minus discriminative adversarial distance, with its 95% interval and a paired "
        f"t-test. One value comes from {unit}. {pairing(study)} 'Significant' is at α = {ALPHA} "
        f"after Bonferroni's correction for the rows of this table. {study.statement()}"
    )
