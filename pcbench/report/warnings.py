"""Warnings that only several records together can give, and a short form for many warnings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from pathlib import Path
from zipfile import is_zipfile

import numpy as np

from pcbench.errors import StoredFileError
from pcbench.results.best_attack import model_and_threat
from pcbench.results.cells import CellResult
from pcbench.results.distances import black_box_warnings, on_shared_rows
from pcbench.results.samples import damaged, read_samples

ROUNDING = 1.0001  # attacks measure their distances in float32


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
        parts = re.split(r"\b(\d+)\b", warning)
        groups[tuple(parts[::2])].append(list(map(int, parts[1::2])))
    sentences = []
    for words, numbers in groups.items():
        ranges = [*map(span, zip(*numbers, strict=True)), ""]
        text = "".join(word + number for word, number in zip(words, ranges, strict=True))
        sentences.append(f"In {len(numbers)} cell{'s' * (len(numbers) > 1)}: {text}")
    return sentences


def span(numbers: Iterable[float]) -> str:
    distinct = sorted(set(numbers))
    return f"{distinct[0]:,}" + (f"–{distinct[-1]:,}" if len(distinct) > 1 else "")
