"""The robust paper's tables, with our figures beside the published ones."""

from typing import Any

from pcbench.report.documents import Document, Entry
from pcbench.report.studies.published import published
from pcbench.report.studies.study import Study

AXES = ("dataset", "model", "h", "mode")
QUERY_PERCENTAGES = (20, 50, 80)
PUBLISHED_QUERY = 50
PROTOCOL = (
    "As in the paper, 'greedy' and 'random' score the points found against the generative model; "
    "'own greedy' attacks the row's own model."
)
CERTIFIED = ("attack/clean_ll", "attacked/ll", "certified/gap", "certified/closed", "certified/ll")
BOUND = "'worst case' is a proven lower bound, exact for clt and cnet. "
PAIRED = ("clean", "greedy", "random")  # each has the paper's figure beside ours
COMPARED = [*(heading for own in PAIRED for heading in (own, f"{own}, paper")), "own greedy"]


def likelihood(study: Study) -> Document:
    study.require("greedy", "random", "worst_case")
    bounded = ("worst_case",) in study.grid("attack")
    rows = []
    for place in _places(study):
        row = [*place.values(), *_compared(study, place, "ll", study.name)]
        if bounded:
            row.append(study.value("certified/ll", attack="worst_case", **place))
        rows.append(row)
    caption = f"Mean test log-likelihood in nats. {PROTOCOL} {BOUND * bounded}{study.statement()}"
    return Document(caption, [*AXES, *COMPARED, *["worst case"] * bounded], rows)


def prediction(study: Study) -> Document:
    study.require("greedy", "random", "evidence")
    rows = []
    for percentage in QUERY_PERCENTAGES:
        measure, output = f"cll_{percentage}", study.name if percentage == PUBLISHED_QUERY else ""
        for place in _places(study):
            compared = _compared(study, place, measure, output)
            evidence = (
                study.value(f"{name}/{measure}", attack="evidence", **place)
                for name in ("transfer", "attacked")
            )
            rows.append([percentage, *place.values(), *compared, *evidence])
    caption = (
        f"Mean conditional log-likelihood of the query variables in nats. {PROTOCOL} "
        "The 'evidence' columns flip only evidence bits. The paper does not give its query "
        f"variables, so its values are not of the same quantity. {study.statement()}"
    )
    return Document(caption, ["query %", *AXES, *COMPARED, "evidence", "own evidence"], rows)


def certified(study: Study) -> Document:
    study.require("worst_case")
    rows: list[list[Entry]] = []
    for place in _places(study):
        records = study.matching(**place).values()
        valid = next((-record.provenance["valid_loss"] for record in records), None)
        values = (study.value(metric, **place) for metric in CERTIFIED)
        rows.append([*place.values(), valid, *values, _published(study.name, place, "greedy")])
    caption = (
        "Mean log-likelihood in nats. 'validation' is the training objective on the validation "
        "split (for rat on labelled data, of log p(x, y)); the rest is on the test split. "
        "'closed' is the share of rows without a gap. "
        "'published' is the best published figure under a greedy attack "
        f"(PeTeR), an upper bound where ours is a lower one. {study.statement()}"
    )
    headings = [*AXES, "validation", "clean", "found", "gap", "closed", "certified", "published"]
    return Document(caption, headings, rows)


def _places(study: Study) -> list[dict[str, Any]]:
    return [
        dict(zip(AXES, (*group, mode), strict=True))
        for group in study.grid("dataset", "model", "h")
        for mode in study.modes
    ]


def _compared(study: Study, place: dict[str, Any], measure: str, output: str) -> list[Entry]:
    clean = "attack/clean_ll" if measure == "ll" else f"clean/{measure}"
    return [
        study.value(clean, attack="greedy", **place),
        _published(output, place, "clean"),
        study.value(f"transfer/{measure}", attack="greedy", **place),
        _published(output, place, "greedy"),
        study.value(f"transfer/{measure}", attack="random", **place),
        _published(output, place, "random"),
        study.value(f"attacked/{measure}", attack="greedy", **place),
    ]


def _published(output: str, place: dict[str, Any], column: str) -> Entry:
    return published(output, column, place["dataset"], place["h"], place["mode"])
