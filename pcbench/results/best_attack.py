"""Join the attacks on one model at one budget into a cell that has each row's best result.

An attack may be weaker against one mode than against another, so only this compares them fairly.
"""

import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcbench.errors import StoredFileError
from pcbench.results.cells import CellResult
from pcbench.results.curves import WITHIN
from pcbench.results.distances import mean_of_successes
from pcbench.results.kinds import AttackKind
from pcbench.results.samples import read_samples

ROUNDING = 1 + 1e-5  # float32 may measure a point at the budget as just beyond it

Values = NDArray[Any]
Arrays = list[dict[str, Values]]


def best_attacks(cells: Sequence[CellResult]) -> tuple[list[CellResult], list[str]]:
    """The joined cells, and why any are left out."""
    by_model: dict[str, dict[str, CellResult]] = defaultdict(dict)
    for cell in cells:
        if cell.kinds.attack.aim and cell.samples_path and not cell.counts_changes:
            attack = {key: own for key, own in cell.settings.items() if key.startswith("attack")}
            by_model[model_and_threat(cell)].setdefault(repr(attack), cell)  # sweeps share cells
    joined, notes = [], []
    for attacks in by_model.values():
        for eps, members in _at_each_budget(list(attacks.values())):
            try:
                joined += _join(members, eps)
            except StoredFileError as error:
                notes.append(str(error))
    return joined, notes


def model_and_threat(cell: CellResult) -> str:
    stored = [cell.provenance.get(name) for name in ("model_sha256", "data_sha256")]
    settings = sorted(item for item in cell.settings.items() if not item[0].startswith("attack"))
    return repr([stored, cell.kinds.attack.aim, settings])  # with the axes h and norm


def _at_each_budget(cells: list[CellResult]) -> Iterator[tuple[float | None, list[CellResult]]]:
    """An attack that seeks the closest point answers for every `eps`. So does a proof, unless
    another was made for that very one."""
    by_eps = defaultdict(list)
    for cell in cells:
        kind = cell.kinds.attack
        by_eps[None if kind.minimises and not kind.proves else cell.budget].append(cell)
    unbounded = by_eps.pop(None, [])
    proofs = [cell for cell in cells if cell.kinds.attack.proves and cell.budget is not None]
    groups: list[tuple[float | None, list[CellResult]]] = [(None, unbounded and unbounded + proofs)]
    for eps, own in by_eps.items():
        proved = any(cell.kinds.attack.proves for cell in own)
        groups.append((eps, own + unbounded + ([] if proved else proofs)))
    return ((eps, members) for eps, members in groups if len(members) > 1)


def _join(members: list[CellResult], eps: float | None) -> list[CellResult]:
    """One cell; or none, if the records are older than each row's own score."""
    members = sorted(members, key=lambda cell: -cell.metrics.get("attack/samples", 0))
    widest, first = members[0], members[0].record
    assert first is not None
    on_bits = widest.kinds.attack.aim == "likelihood"
    wanted = ("indices", "found", "clean") if on_bits else ("indices", "distance")
    arrays = [read_samples(cell.samples_path, *wanted) for cell in members if cell.samples_path]
    if any(len(own) < len(wanted) for own in arrays):
        return []

    metrics = {name: own for name, own in first.metrics.items() if name.startswith("clean/")}
    metrics["attack/samples"] = len(arrays[0]["indices"])
    metrics |= _on_bits(members, arrays) if on_bits else _against_the_class(members, arrays, eps)
    budget = {key: widest.settings.get(key) for key in ("attack.h", "attack.norm")}
    threat = {key: own for key, own in (budget | {"attack.eps": eps}).items() if own is not None}

    names = ", ".join(sorted({cell.settings["attack"] for cell in members}))
    settings = {key: own for key, own in widest.settings.items() if not key.startswith("attack")}
    code = {str(cell.provenance.get("attack_code")) for cell in members}
    kind = AttackKind(widest.kinds.attack.aim, minimises=not on_bits and eps is None)
    record = replace(
        first,
        config={key: own for key, own in first.config.items() if key != "attack"},
        provenance=first.provenance | {"attack_code": sorted(code)},
        metrics=metrics,
        samples_path=None,
    )
    kinds = replace(widest.kinds, attack=kind)
    settings |= {"attack": f"{'closest' if kind.minimises else 'best'} of {names}", **threat}
    return [replace(widest, settings=settings, kinds=kinds, record=record, joins=tuple(members))]


def _on_bits(members: list[CellResult], arrays: Arrays) -> dict[str, float]:
    found = [(own["indices"], own["found"].astype(float)) for own in arrays]
    metrics = {
        "attack/clean_ll": float(arrays[0]["clean"].mean(dtype=float)),
        "attacked/ll": _of_the_least(np.mean, found),
    }
    for own in (cell.metrics for cell in reversed(members)):  # only greedy also aims at the class
        metrics |= {k: own[k] for k in ("attack/clean_accuracy", "attacked/accuracy") if k in own}
    return metrics


def within_its_budget(cell: CellResult, distances: Values) -> Values:
    """A success within the budget may measure a rounding error more. The search for the closest
    point goes beyond any budget."""
    distances, eps = distances.astype(float), cell.budget
    if eps is None:
        return distances
    within = distances <= eps * ROUNDING if cell.kinds.attack.minimises else np.isfinite(distances)
    return np.where(within, distances.clip(max=eps), distances)


def _against_the_class(
    members: list[CellResult], arrays: Arrays, eps: float | None
) -> dict[str, float]:
    pairs = zip(members, arrays, strict=True)
    found = [(own["indices"], within_its_budget(cell, own["distance"])) for cell, own in pairs]

    def standing(radius: float) -> float:
        return _of_the_least(lambda distances: (distances > radius).mean(), found, floor=0)

    of_widest, left = members[0].metrics, standing(sys.float_info.max if eps is None else eps)
    clean = of_widest["clean/accuracy"]
    metrics = {"attack/success_rate": 1 - left, "attacked/accuracy": clean * left}
    if eps is None:
        metrics["distance/mean"] = _of_the_least(mean_of_successes, found, floor=0)
        metrics["distance/median"] = _of_the_least(np.median, found, floor=0)
        for name in (name for name in of_widest if name.startswith(WITHIN)):
            metrics[name] = clean * standing(float(name.removeprefix(WITHIN)))
    return metrics


def _of_the_least(
    statistic: Callable[[Values], Any],
    found: list[tuple[Values, Values]],
    floor: float = -math.inf,
) -> float:
    """The statistic of each row's least value. `found` has each attack's rows, sorted, and values.

    An attack on fewer rows counts with what it gains on those. Using only the rows that all share
    would let its few rows decide.
    """
    (rows, least), *others = found
    estimate = float(statistic(least))
    for own_rows, own in others:
        shared, here, there = np.intersect1d(rows, own_rows, return_indices=True)
        if len(shared):
            before = float(statistic(least[here]))
            rows, least = shared, np.minimum(least[here], own[there])
            after = float(statistic(least))
            if math.isinf(before) or math.isinf(estimate):
                estimate = min(estimate, after)
            else:
                estimate = after + (estimate - before)
    return max(floor, estimate)
