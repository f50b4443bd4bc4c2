"""Hold the cells of every split to their columns' kinds, and turn words into numbers."""

import logging
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pcbench.data.own.faults import Faults
from pcbench.data.own.kinds import Column, Columns
from pcbench.data.own.options import Options, Rows, override
from pcbench.data.own.text import refuse_words
from pcbench.data.own.wild import NAMED_COLUMNS, Cells, Parts, blanked, count, first
from pcbench.data.words import word_indices

log = logging.getLogger(__name__)


def conformed(parts: Parts, columns: Columns, options: Options, faults: Faults) -> Parts:
    """With numbers alone: a category is the index of its word, or their number if it is new."""
    parts = without_stray_bits(parts, columns, options, faults)
    categories = any(column.kind == "category" for column in columns.values())
    coded = {split: rows.x.copy() if categories else rows.x for split, rows in parts.items()}
    for place, name in enumerate(next(iter(parts.values())).names):
        column, refused = columns[name], False
        for split, rows in parts.items():
            if column.kind == "category":
                coded[split][:, place] = _indices(rows, place, column, options, split)
            elif column.kind != "bit" and name in rows.text and not refused:
                odd = rows.worded(place) & (np.isnan(rows.x[:, place]) | (not column.words))
                if refused := bool(odd.any()):
                    kept = rows.only(odd | ~rows.worded(place))
                    refuse_words(kept, place, options, faults)
    return {split: replace(rows, x=coded[split], text={}) for split, rows in parts.items()}


def without_stray_bits(parts: Parts, columns: Columns, options: Options, faults: Faults) -> Parts:
    names = next(iter(parts.values())).names
    bits = np.array([columns[name].kind == "bit" for name in names])
    if not bits.any():
        return parts
    strays = {}
    for split, rows in parts.items():
        strays[split] = (rows.x != 0) & (rows.x != 1) & ~np.isnan(rows.x) & bits
        for place in np.flatnonzero(bits & np.isin(names, list(rows.text))).tolist():
            strays[split][:, place] |= rows.filled(place) & np.isnan(rows.x[:, place])
    if not (found := first(parts, strays)):
        return parts
    where, place = found
    if options.binary and options.wild != "missing":
        faults.add(f"{where}: dataset.binary=true, but {names[place]!r} is not just 0 and 1.")
    elif options.wild != "missing":
        no, yes = columns[names[place]].words or ("0", "1")
        faults.add(
            f"{where} is neither {no} nor {yes}, in a column of bits. Such cells: "
            f"{count(strays):,}. Set dataset.wild=missing to treat them as missing, or "
            f"{_other_kind(parts, strays, options)}.",
            wild="missing",
        )
    return blanked(parts, strays, options)


def without_fractions(parts: Parts, columns: Columns, options: Options, faults: Faults) -> Parts:
    """An attack keeps a whole number whole, so it cannot start from a fraction."""
    whole = np.array([column.kind == "whole" for column in columns.values()])
    if not whole.any():
        return parts
    fractions = {split: (rows.x % 1 > 0) & whole for split, rows in parts.items()}
    if not (found := first(parts, fractions)):
        return parts
    if options.wild != "missing":
        names = _names(parts, fractions)
        continuous = override("continuous", *options.continuous, *names, listed=True)
        faults.add(
            f"{found[0]} is a fraction, where the training rows have whole numbers. Such cells: "
            f"{count(fractions):,}. Set {continuous} to treat the numbers as real, or "
            "dataset.wild=missing to treat the fractions as missing.",
            continuous=names,
        )
    return blanked(parts, fractions, options)


def _indices(
    rows: Rows, place: int, column: Column, options: Options, split: str
) -> NDArray[np.float64]:
    cells = rows.cells(place)
    places = word_indices(cells.categories, column.words, options.fold_case is not False)
    indices = np.array([*places, np.nan])[cells.codes]
    if (unseen := indices == len(column.words)).any():
        log.warning(
            "%s, column %r: %s rows with a category that no training row has, such as %r: %d.",
            *(rows.path, rows.names[place], split, cells[int(unseen.argmax())], unseen.sum()),
        )
    return np.asarray(indices)


def _names(parts: Parts, cells: Cells) -> list[str]:
    marked = np.any([own.any(0) for own in cells.values()], 0)
    return list(np.compress(marked, next(iter(parts.values())).names).tolist())


def _other_kind(parts: Parts, strays: Cells, options: Options) -> str:
    names, images = _names(parts, strays), next(iter(parts.values())).image_shape
    if any(name in rows.text for name in names for rows in parts.values()):
        categorical = override("categorical", *options.categorical, *names, listed=True)
        return f"{categorical} to keep them as categories"
    every = "dataset.binary=false to keep them, and treat every number as real"
    if images or len(names) > NAMED_COLUMNS:
        return every
    continuous = override("continuous", *options.continuous, *names, listed=True)
    return f"{continuous} to keep them as real numbers (dataset.binary=false does so for all)"
