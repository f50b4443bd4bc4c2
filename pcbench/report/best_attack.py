"""Join the attacks on one model at one budget into a cell that has each row's best result.

An attack may be weaker against one mode than against another, so only this compares them fairly.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcbench.errors import StoredFileError
from pcbench.report.cells import CellReport
from pcbench.report.samples import read_samples

WITHIN = "distance/accuracy_at_"
OF_THE_MODEL = ("clean/accuracy", "clean/ll", "clean/balanced_accuracy", "clean/majority")

Arrays = list[dict[str, NDArray[Any]]]


def best_attacks(cells: Sequence[CellReport]) -> tuple[list[CellReport], list[str]]:
    """The joined cells, and why any are left out."""
    by_model: dict[str, dict[str, CellReport]] = defaultdict(dict)
    for cell in cells:
        metrics = cell.record.metrics if cell.record else {}
        if ("attack/success_rate" in metrics or "attacked/ll" in metrics) and cell.samples_path:
            attack = {key: own for key, own in cell.settings.items() if key.startswith("attack")}
            by_model[_model_and_threat(cell)].setdefault(repr(attack), cell)  # sweeps share cells
    joined, notes = [], []
    for attacks in by_model.values():
        for eps, members in _at_each_budget(list(attacks.values())):
            try:
                joined += _join(members, eps)
            except StoredFileError as error:
                notes.append(str(error))
    return joined, notes


def _model_and_threat(cell: CellReport) -> str:
    assert cell.record is not None
    stored = [cell.record.provenance.get(name) for name in ("model_sha256", "data_sha256")]
    settings = sorted(item for item in cell.settings.items() if not item[0].startswith("attack"))
    return repr([stored, settings])  # the axes h and norm are among them


def _at_each_budget(cells: list[CellReport]) -> Iterator[tuple[float | None, list[CellReport]]]:
    """An attack that seeks the closest point answers for every `eps`."""
    by_eps = defaultdict(list)
    for cell in cells:
        by_eps[cell.settings.get("attack.eps")].append(cell)
    unbounded = by_eps.pop(None, [])
    groups = [(None, unbounded), *((eps, own + unbounded) for eps, own in by_eps.items())]
    return ((eps, members) for eps, members in groups if len(members) > 1)


def _join(members: list[CellReport], eps: float | None) -> list[CellReport]:
    """One cell, on the rows that all members attacked; or none, if there are no such rows."""
    first = members[0].record
    assert first is not None
    on_bits = "attacked/ll" in first.metrics
    wanted = ("indices", "found", "clean") if on_bits else ("indices", "distance")
    arrays = [read_samples(cell.samples_path, *wanted) for cell in members if cell.samples_path]
    if any(len(own) < len(wanted) for own in arrays):  # written before rows had their own scores
        return []
    rows = reduce(np.intersect1d, (own["indices"] for own in arrays))
    if not len(rows):
        return []
    arrays = [{k: v[np.isin(own["indices"], rows)] for k, v in own.items()} for own in arrays]

    metrics = {name: first.metrics[name] for name in OF_THE_MODEL if name in first.metrics}
    metrics["attack/samples"] = len(rows)
    if on_bits:
        threat = {"attack.h": members[0].settings["h"]}
        metrics["attack/clean_ll"] = float(arrays[0]["clean"].mean(dtype=np.float64))
        lowest = np.min([own["found"] for own in arrays], 0)
        metrics["attacked/ll"] = float(lowest.mean(dtype=np.float64))
    else:
        threat = {"attack.norm": members[0].settings["norm"]}
        threat |= {} if eps is None else {"attack.eps": eps}
        metrics |= _against_the_class(members, arrays, eps, first.metrics)

    names = ", ".join(sorted({cell.settings["attack"] for cell in members}))
    name = f"{'best' if on_bits or eps is not None else 'closest'} of {names}"
    settings = {
        key: own for key, own in members[0].settings.items() if not key.startswith("attack")
    }
    code = sorted(str(c.record.provenance.get("attack_code")) for c in members if c.record)
    record = replace(
        first,
        config={key: own for key, own in first.config.items() if key != "attack"},
        provenance=first.provenance | {"attack_code": sorted(set(code))},
        metrics=metrics,
        samples_path=None,
    )
    settings |= {"attack": name, **threat}
    return [CellReport(members[0].folder, "done", settings, record, joins=tuple(members))]


def _against_the_class(
    members: list[CellReport], arrays: Arrays, eps: float | None, of_first: dict[str, float]
) -> dict[str, float]:
    # A success within the budget may measure a rounding error more.
    limits = [cell.settings.get("attack.eps", math.inf) for cell in members]
    found = np.array([own["distance"] for own in arrays])
    distance = np.where(np.isfinite(found), np.minimum(found.T, limits).T, math.inf).min(0)
    fooled = np.isfinite(distance) & (distance <= (math.inf if eps is None else eps))
    clean = of_first["clean/accuracy"]
    metrics = {
        "attack/success_rate": float(fooled.mean()),
        "attacked/accuracy": clean * float(1 - fooled.mean()),
    }
    if eps is None:
        metrics["distance/mean"] = float(distance[fooled].mean()) if fooled.any() else math.inf
        metrics["distance/median"] = float(np.median(distance))
        for name in (name for name in of_first if name.startswith(WITHIN)):
            metrics[name] = clean * float((distance > float(name.removeprefix(WITHIN))).mean())
    return metrics
