"""The thesis's datasets and models: Tables 4.1 and 4.3, Appendices C and D, the grid search."""

from collections import defaultdict
from statistics import mean

from pcbench.errors import PcbenchError
from pcbench.report.documents import NOT_APPLICABLE, Document, Entry
from pcbench.report.selection import grids
from pcbench.report.statistics import Estimate, wilson
from pcbench.report.studies.published import published
from pcbench.report.studies.study import Study
from pcbench.report.studies.thesis.pairs import DEPTH, Place, model_values
from pcbench.results.tuning import TWINS, Selection

SIZES = ("model.repetitions", "model.leaves", "model.sums")
SCORES = ["parameters", "epochs", "accuracy", "low", "high", "accuracy, thesis", "loss"]
EXPLANATION = (
    "Test accuracy with Wilson's 95% interval over the test rows. The loss is −log p(x, y) in "
    "generative mode, else the cross-entropy."
)


def datasets(study: Study) -> Document:
    headings = ["dataset", "features", "classes", "train", "validation", "test", "imbalance"]
    rows: list[list[Entry]] = []
    for place in study.places("dataset"):
        row: list[Entry] = [None] * (len(headings) - 1)
        if record := study.record(**place):
            sizes, classes = record.provenance, record.provenance["class_rows"]
            splits = (sizes[f"{split}_rows"] for split in ("train", "valid", "test"))
            row = [sizes["features"], len(classes), *splits, max(classes) / min(classes)]
        rows.append([place["dataset"], *row])
    caption = (
        "The datasets, after constant features are dropped. The imbalance is the largest class's "
        f"size over the smallest's. {study.statement(warnings=False)}"
    )
    return Document(caption, headings, rows)


def image_accuracy(study: Study) -> Document:
    rows = []
    for place in study.places("dataset", "model", "mode"):
        record = study.record(**place)
        optimizer = record.config["optimizer"]["name"] if record else None
        rows.append([*place.values(), optimizer, *_scores(study, place)])
    headings = ["dataset", "model", "mode", "optimizer", *SCORES]
    return Document(f"{EXPLANATION} {study.statement()}", headings, rows, decimals=3)


def tabular_accuracy(study: Study) -> Document:
    places = study.places("dataset", DEPTH, "mode")
    rows = [[*place.values(), *_scores(study, place)] for place in places]
    headings = ["dataset", "depth", "mode", *SCORES]
    means: list[list[Entry]] = []
    for mode in study.modes:
        own = [dict(zip(headings, row, strict=True)) for row in rows if row[2] == mode]
        summary: dict[str, Entry] = dict.fromkeys(headings, "")
        summary.update(dataset="mean", mode=mode)
        for column in ("accuracy", "accuracy, thesis"):
            summary[column] = _mean_over_datasets(own, column)
        means.append(list(summary.values()))
    caption = f"{EXPLANATION} The means weigh each dataset alike. {study.statement()}"
    return Document(caption, headings, rows + means, decimals=3)


def synthetic_accuracy(study: Study) -> Document:
    rows: list[list[Entry]] = []
    for place in study.places("dataset", DEPTH, "mode"):
        accuracy = Estimate.of(model_values(study, "clean/accuracy", place))
        ours = (accuracy.mean, *accuracy.interval) if accuracy.count else (None, None, None)
        theirs = published(study.name, "accuracy", *place.values())
        rows.append([*place.values(), accuracy.count, *ours, theirs, _loss(study, place)])
    caption = (
        "Test accuracy and loss as means over the seeds, with Student's 95% interval. The thesis "
        f"does not give the seed of its data, so its rows are other ones. {study.statement()}"
    )
    return Document(caption, ["dataset", "depth", "mode", "seeds", *SCORES[2:]], rows, decimals=3)


def grid_search(study: Study) -> Document:
    metric = study.manifest.selection.metric or "valid/accuracy"  # older sweeps name none
    searches = grids(study.cells, Selection(metric, (DEPTH,)))
    rows: list[list[Entry]] = []
    for place in study.places("dataset", DEPTH, "mode"):
        found = [own for own in searches if place.items() <= own.question.items()]
        if len(found) > 1:
            raise PcbenchError(f"{study.name} has one entry for a depth. Sweep only the sizes.")
        chosen: list[Entry] = [None] * (len(SIZES) + 3)
        if best := found[0].winner if found else None:
            scores = [
                own.mean if (own := best.estimate(n)) else None for n in (metric, TWINS[metric])
            ]
            chosen = [*(best.settings[size] for size in SIZES), round(best.parameters), *scores]
        rows.append([*place.values(), len(found[0].candidates) if found else 0, *chosen])
    caption = (
        f"The sizes with the best {metric}; among equals, the fewest parameters. "
        f"The test rows play no part in the choice. {study.statement()}"
    )
    headings = ["dataset", "depth", "mode", "tried", "repetitions", "leaves", "sums"]
    return Document(caption, [*headings, "parameters", "validation", "test"], rows, decimals=3)


def _scores(study: Study, place: Place) -> list[Entry]:
    theirs = published(study.name, "accuracy", *place.values())
    if (record := study.record(**place)) is None:
        return [None, None, None, None, None, theirs, None]
    size, accuracy = record.metrics["model/parameters"], record.metrics["clean/accuracy"]
    interval = wilson(accuracy, record.provenance["test_rows"])
    return [size, record.provenance["epochs"], accuracy, *interval, theirs, _loss(study, place)]


def _loss(study: Study, place: Place) -> float | None:
    name, sign = ("clean/joint_ll", -1) if place["mode"] == "generative" else ("clean/loss", 1)
    values = model_values(study, name, place)
    return sign * mean(values) if values else None


def _mean_over_datasets(rows: list[dict[str, Entry]], column: str) -> Entry:
    """Missing unless every row has a value: a mean over fewer would not compare."""
    by_dataset = defaultdict(list)
    for row in rows:
        if not isinstance(value := row[column], float):
            return None if value is None else NOT_APPLICABLE
        by_dataset[row["dataset"]].append(value)
    return mean(map(mean, by_dataset.values()))
