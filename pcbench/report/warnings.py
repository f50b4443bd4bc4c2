"""Warnings that only several records together can give, and a short form for many warnings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple
from zipfile import is_zipfile

import numpy as np

from pcbench.errors import StoredFileError
from pcbench.results.best_attack import model_and_threat
from pcbench.results.cells import AXES, CellResult
from pcbench.results.distances import black_box_warnings, on_shared_rows
from pcbench.results.samples import damaged, read_samples

ROUNDING = 1.0001  # attacks measure their distances in float32
NAMED = 6  # places, for one warning
# Not a part of a decimal fraction, or of a number with commas.
WHOLE_NUMBER = re.compile(r"(?<!\d[.,])\b([1-9]\d*|0)\b(?![.,]\d)")


class Doubt(NamedTuple):
    """One warning, with all the cells that have it."""

    text: str
    where: str
    folders: set[Path]

    def __str__(self) -> str:
        return f"{self.where}: {self.text}"


def warnings_of(cells: Sequence[CellResult]) -> dict[Path, list[str]]:
    """By folder. If a black-box cell beats every white-box cell of its model, those get one."""
    warnings = {cell.folder: list(cell.record.warnings) for cell in cells if cell.record}
    by_model = defaultdict(list)
    for cell in cells:
        if cell.kinds.attack.minimises and cell.samples_path:
            model = cell.provenance["model_sha256"], cell.provenance["data_sha256"]
            by_model[model, cell.settings["norm"]].append(cell)
    for rivals in by_model.values():
        white = [cell for cell in rivals if cell.kinds.attack.gradients]
        for black in (cell for cell in rivals if cell.kinds.attack.gradients is False):
            found = [_beaten(cell, black) for cell in white]
            for cell, own in zip(white, found, strict=True):
                warnings[cell.folder] += own if all(found) else []
    for proof, attack in _proofs_and_attacks(cells):
        warnings[proof.folder] += _contradicted(proof, attack)
    return {folder: own for folder, own in warnings.items() if own}


def truncated_samples(cells: Iterable[CellResult]) -> list[str]:
    """A quick look at every file. Other damage shows only where a file is read."""
    paths = filter(None, (cell.samples_path for cell in cells))
    return [damaged(path) for path in paths if not is_zipfile(path)]


def _beaten(white: CellResult, black: CellResult) -> list[str]:
    paths = filter(None, (white.samples_path, black.samples_path))
    try:
        both = on_shared_rows(*(read_samples(path, "indices", "distance") for path in paths))
    except StoredFileError as error:
        return [str(error)]
    names = white.settings["attack"], black.settings["attack"]
    return black_box_warnings(dict(zip(names, both, strict=True)), names[1:])


def _proofs_and_attacks(cells: Sequence[CellResult]) -> Iterator[tuple[CellResult, CellResult]]:
    """On one model, under one threat. A proof's own task checks it against its own points."""
    groups = defaultdict(list)
    for cell in cells:
        if cell.kinds.attack.aim == "class" and cell.samples_path and not cell.counts_changes:
            groups[model_and_threat(cell)].append(cell)
    for group in groups.values():
        proofs = [cell for cell in group if cell.kinds.attack.proves]
        yield from product(proofs, (cell for cell in group if not cell.kinds.attack.proves))


def _contradicted(proof: CellResult, attack: CellResult) -> list[str]:
    paths = filter(None, (proof.samples_path, attack.samples_path))
    try:
        proven, found = (read_samples(path, "indices", "radius", "distance") for path in paths)
    except StoredFileError as error:
        return [str(error)]
    _, here, there = np.intersect1d(proven["indices"], found["indices"], return_indices=True)
    count = len(here) and (ROUNDING * found["distance"][there] < proven["radius"][here]).sum()
    warning = (
        f"{attack.settings['attack']} fools the model within the proven radius on {count} of "
        f"{len(here)} rows. Trust neither figure, and report this as a bug."
    )
    return [warning] if count else []


def condensed(warnings: Iterable[str]) -> list[str]:
    """One sentence for all warnings that differ only in their numbers, which become ranges."""
    groups = defaultdict(list)
    for warning in warnings:
        groups[_words(warning)].append(warning)
    return [f"In {_cells(len(own))}: {_with_ranges(own)}" for own in groups.values()]


def gathered(cells: Sequence[CellResult], warnings: Mapping[Path, list[str]]) -> list[Doubt]:
    """Each warning once. Its cells are named by the axes that set them apart from the others."""
    done = [cell for cell in cells if cell.record]
    groups = defaultdict(list)
    for cell in done:
        for warning in warnings.get(cell.folder, ()):
            groups[_words(warning)].append((cell, warning))
    doubts = []
    for group in groups.values():
        having = {cell.folder: cell for cell, _ in group}
        axes = [axis for axis in AXES if _values(having.values(), axis) != _values(done, axis)]
        values = {axis: _values(having.values(), axis) - {"None"} for axis in axes}
        parts = [_named(axis, own) for axis, own in values.items() if own]
        count = "all " * (1 < len(having) == len(done)) + _cells(len(having))
        where = f"In {count} ({' '.join(parts)})" if parts else f"In {count}"
        doubts.append(Doubt(_with_ranges([text for _, text in group]), where, set(having)))
    return doubts


def _values(cells: Iterable[CellResult], axis: str) -> set[str]:
    return {str(cell.settings.get(axis)) for cell in cells}


def _named(axis: str, values: set[str]) -> str:
    names = sorted(values)
    return f"{axis}={','.join(names[:NAMED])}" + ",…" * (len(names) > NAMED)


def _words(warning: str) -> tuple[str, ...]:
    return tuple(WHOLE_NUMBER.split(warning)[::2])


def _with_ranges(warnings: Sequence[str]) -> str:
    if len(set(warnings)) == 1:
        return warnings[0]
    numbers = zip(*(map(int, WHOLE_NUMBER.findall(own)) for own in warnings), strict=True)
    ranges = [*map(span, numbers), ""]
    return "".join(word + own for word, own in zip(_words(warnings[0]), ranges, strict=True))


def _cells(count: int) -> str:
    return f"{count:,} cell{'s' * (count > 1)}"


def span(numbers: Iterable[float]) -> str:
    distinct = sorted(set(numbers))
    return f"{distinct[0]:,}" + (f"–{distinct[-1]:,}" if len(distinct) > 1 else "")
