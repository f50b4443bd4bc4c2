"""How well the adversarial examples against one mode fool the models of the others.

This opens models, so it loads torch only if there is a matrix.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pcbench.errors import StoredFileError
from pcbench.report.overview.comparison import SHARED, Panel, Row, describe
from pcbench.report.overview.opening import open_model
from pcbench.report.statistics import Estimate
from pcbench.results.cells import CellResult
from pcbench.results.samples import read_samples

MAX_PAIRS = 5000  # of cells in one report; each is a forward pass over a samples file
MAX_ROWS = 1000  # of a samples file, evenly spaced


@dataclass(frozen=True)
class Matrix:
    """`fooled[source][target]` is the share of the source's attacked rows, among those that the
    target gets right, on whose attacked versions the target errs."""

    panel: Panel
    threat: str
    names: list[str]
    fooled: list[list[Estimate]]  # over the seeds that both have


def transfer_matrices(panels: list[Panel]) -> tuple[list[Matrix], list[str]]:
    """The matrices, and why any are left out."""
    matrices: list[Matrix] = []
    notes, pairs = [], 0
    for panel in panels:
        for threat, rows in _comparable(panel):
            pairs += len(rows) * sum(len(row.cells) for row in rows)
            if pairs > MAX_PAIRS:
                notes.append("Some transfer matrices are left out. Report on a smaller folder.")
                return matrices, notes
            try:
                matrices.append(_matrix(panel, threat, rows))
            except StoredFileError as error:
                notes.append(f"{panel.title} has no transfer matrix. {error}")
    return matrices, notes


def transfer_table(matrices: list[Matrix]) -> pd.DataFrame:
    lines = [
        [matrix.panel.title, matrix.threat, source, target, e.count, e.mean, *e.interval]
        for matrix in matrices
        for source, estimates in zip(matrix.names, matrix.fooled, strict=True)
        for target, e in zip(matrix.names, estimates, strict=True)
    ]
    columns = ["panel", "threat", "source", "target", "seeds", "fooled", "low", "high"]
    return pd.DataFrame(lines, columns=columns)


def _comparable(panel: Panel) -> Iterator[tuple[str, list[Row]]]:
    """Rows with the same attack settings and the same data, in more than one mode."""
    groups = defaultdict(list)
    for row in panel.rows:
        if not row.verdict and all(map(_has_examples, row.cells)):
            groups[row.trial, row.cells[0].provenance["data_sha256"]].append(row)
    for rows in groups.values():
        if len({row.mode for row in rows}) > 1:
            shared = {key: own for key, own in rows[0].shown.items() if key.startswith(SHARED)}
            beyond = " (closest points, also beyond the budget)" * panel.attack.proves
            yield describe(shared) + beyond, rows


def _has_examples(cell: CellResult) -> bool:
    record = cell.record
    if not (record and cell.samples_path and record.model_path):
        return False
    aimed = cell.kinds.attack.aim and "attacked/accuracy" in record.metrics
    return bool(aimed) and (cell.folder / record.model_path).exists()


def _matrix(panel: Panel, threat: str, rows: list[Row]) -> Matrix:
    examples = [{cell.settings["seed"]: _examples(cell) for cell in row.cells} for row in rows]
    shares = defaultdict(list)
    for target, row in enumerate(rows):
        for cell in row.cells:
            model = open_model(cell)
            for source, by_seed in enumerate(examples):
                if own := by_seed.get(cell.settings["seed"]):
                    x, x_adv, y = own
                    right = model(x).argmax(1).numpy() == y
                    if right.any():
                        wrong = model(x_adv).argmax(1).numpy() != y
                        shares[source, target].append(wrong[right].mean())
    places = range(len(rows))
    fooled = [[Estimate.of(shares[source, target]) for target in places] for source in places]
    settings = (
        {key: own for key, own in row.shown.items() if not key.startswith(SHARED)} for row in rows
    )
    names = [f"{row.mode} {describe(own)}".strip() for row, own in zip(rows, settings, strict=True)]
    return Matrix(panel, threat, names, fooled)


def _examples(cell: CellResult) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    assert cell.samples_path is not None
    samples = read_samples(cell.samples_path, "x", "y", "x_adv", "x_misleading")
    y, aimed_at_the_class = samples["y"], samples.get("x_misleading", samples["x_adv"])
    chosen = np.linspace(0, len(y) - 1, min(MAX_ROWS, len(y))).astype(int)
    return samples["x"][chosen], aimed_at_the_class[chosen], y[chosen]
