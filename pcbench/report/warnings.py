"""Warnings that only several records together can give, and a short form for many warnings."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from pcbench.errors import StoredFileError
from pcbench.record import Record
from pcbench.report.samples import read_samples
from pcbench.weak_attacks import BLACK_BOX, WHITE_BOX, black_box_warning


def weak_attack_warnings(records: Mapping[Path, Record]) -> dict[Path, str]:
    """Compare black-box and white-box cells of one model, on the rows that both attacked.

    Records and the result are by folder; a warning goes to the white-box cell.
    """
    by_model: dict[object, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for folder, record in records.items():
        compared = record.cell["attack"] in (BLACK_BOX, *WHITE_BOX) and record.samples_path
        if compared and (folder / str(record.samples_path)).exists():  # a copy may lack the store
            model = record.provenance["model_sha256"], record.provenance["data_sha256"]
            by_model[model, record.cell["norm"]][record.cell["attack"]].append(folder)

    warnings = {}
    for cells in by_model.values():
        strongest = next((attack for attack in WHITE_BOX if attack in cells), "")
        for white in cells[strongest]:
            for black in cells[BLACK_BOX]:
                paths = (folder / str(records[folder].samples_path) for folder in (white, black))
                try:
                    both = on_shared_rows(*(read_samples(p, "indices", "distance") for p in paths))
                except StoredFileError as error:
                    warnings[white] = str(error)
                    continue
                if warning := black_box_warning({strongest: both[0], BLACK_BOX: both[1]}):
                    warnings[white] = warning
    return warnings


def on_shared_rows(one: Mapping[str, np.ndarray], other: Mapping[str, np.ndarray]) -> np.ndarray:
    """(2, rows): the distances in two cells' samples, for the test rows that are in both."""
    _, here, there = np.intersect1d(one["indices"], other["indices"], return_indices=True)
    return np.stack([one["distance"][here], other["distance"][there]])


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
