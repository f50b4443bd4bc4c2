"""Divide a user's rows into training, validation and test rows, with no row on two sides."""

import logging
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pcbench.data.dataset import TRAIN_PERCENT
from pcbench.data.own.options import Options, Rows
from pcbench.errors import DataError

SPLITS = ("train", "valid", "test")
HELD_OUT = (100 - TRAIN_PERCENT) / 200  # the share of each split that the user does not bring
MAX_CODES = 20  # a column with more distinct whole numbers measures something
HEAVY = 0.2  # of a held-out split; a row with more copies would decide its scores

log = logging.getLogger(__name__)


def split_rows(given: dict[str, Rows], options: Options, splits: Sequence[str]) -> dict[str, Rows]:
    """The splits that are not `given` come out of the training file."""
    first = given["train"]
    wanting = [split for split in splits if split not in given]
    parts = given | _carve(first, np.arange(len(first.x)), wanting, options.split_seed)
    if options.keep_repeats or _repeats_by_nature(parts["train"], options):
        return {split: parts[split] for split in splits}
    groups = pd.factorize(_fingerprints(first))[0]
    if groups.max() < len(wanting):
        raise DataError(f"{first.path} has too few different rows to split.")
    if wanting and (repeats := len(groups) - groups.max() - 1):
        log.info("%s: rows that repeat another, and stay in its split: %d.", first.path, repeats)
        parts = given | _carve(first, groups, wanting, options.split_seed)
    return _without_overlap(parts)


def _carve(rows: Rows, groups: NDArray[np.intp], wanting: list[str], seed: int) -> dict[str, Rows]:
    """Hold out whole groups at random. Each class keeps its share of them in every split, and at
    least one for training. The groups are numbered in the order of their first rows."""
    random = np.random.RandomState(seed)  # its stream outlives NumPy releases
    _, leaders, sizes = np.unique(groups, return_index=True, return_counts=True)
    n = len(leaders)
    order = random.permutation(n)
    labels = np.zeros(n, int) if rows.labels is None else rows.labels[leaders]
    y = np.unique(labels, return_inverse=True)[1]
    position = np.empty(n)
    for label in range(y.max() + 1):
        own = order[y[order] == label]
        position[own] = (np.arange(len(own)) + random.uniform()) / len(own)
        position[own[0]] = -2
    position[sizes > max(2 * np.median(sizes), HEAVY * HELD_OUT * len(groups))] -= 1
    size = min(max(1, round(HELD_OUT * n)), (n - y.max() - 1) // 2) or 1
    cuts = n - size * np.arange(len(wanting), 0, -1)
    chosen = np.split(position.argsort(kind="stable"), cuts)
    parts = (rows.only(np.isin(groups, own)) for own in chosen)
    return dict(zip(["train", *wanting], parts, strict=True))


def _repeats_by_nature(rows: Rows, options: Options) -> bool:
    """Rows of bits and category codes do. So do those of a few coarse columns, where most rows
    would have a twin by chance. Holding out whole groups of them would test only the rare rows."""
    distinct = rows.only(np.unique(_fingerprints(rows), return_index=True)[1])
    x, real, twins = distinct.x, False, float(len(rows.x))
    for place, name in enumerate(rows.names):
        if name in (*options.categorical, *rows.nominal) or distinct.worded(place).any():
            counts = np.unique(distinct.cells(place).codes, return_counts=True)[1]
        else:
            levels, counts = np.unique(x[:, place], return_counts=True)
            levels = levels[~np.isnan(levels)]
            real |= len(levels) > MAX_CODES or (levels != levels.round()).sum() > 2
        twins *= (counts * (counts - 1)).sum() / max(1, len(x) * (len(x) - 1))
    return not real or twins >= 1


def _fingerprints(rows: Rows) -> NDArray[np.uint64]:
    """Equal for rows with equal features."""
    plain = np.nan_to_num(rows.x + 0.0, nan=np.inf, copy=False)  # −0 and NaN have other spellings
    hashes = pd.util.hash_pandas_object(pd.DataFrame(plain, copy=False), index=False)
    total = np.array(hashes, np.uint64)
    for name, cells in rows.text.items():
        words = np.array([f"{name}\n{word.casefold()}" for word in cells.categories], object)
        unread = (cells.codes >= 0) & np.isnan(rows.x[:, rows.names.index(name)])
        total[unread] += pd.util.hash_array(words)[cells.codes[unread]]
    return total


def _without_overlap(parts: dict[str, Rows]) -> dict[str, Rows]:
    """Between files, a later split gives way: test rows must not change what is trained on."""
    kept, seen = {}, np.empty(0, np.uint64)
    for split in filter(parts.__contains__, SPLITS):
        rows, fingerprints = parts[split], _fingerprints(parts[split])
        repeated = np.isin(fingerprints, seen)
        if repeated.all():
            raise DataError(
                f"{rows.path}: every {split} row is also in an earlier split. Give other rows, or "
                "set dataset.keep_repeats=true."
            )
        if repeated.any():
            log.warning(
                "%s: leaving out %d of %d %s rows, which are also in an earlier split. "
                "dataset.keep_repeats=true keeps them.",
                *(rows.path, repeated.sum(), len(repeated), split),
            )
        kept[split] = rows.only(~repeated) if repeated.any() else rows
        seen = np.concatenate([seen, fingerprints])
    return kept
