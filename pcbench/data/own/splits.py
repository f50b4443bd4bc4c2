"""From a user's files to a dataset: read them, check them against each other, split and scale."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcbench.data.dataset import Dataset, Split, column_bounds
from pcbench.data.own.carving import SPLITS, split_rows
from pcbench.data.own.cells import no_such_column
from pcbench.data.own.classes import checked_classes, without_dropped_classes
from pcbench.data.own.conforming import conformed, without_fractions, without_stray_bits
from pcbench.data.own.faults import Faults, gathering
from pcbench.data.own.kinds import Column, Columns, decide, number_kinds
from pcbench.data.own.leaks import refuse_leaks
from pcbench.data.own.options import Options, Rows, override
from pcbench.data.own.reading import like, read_all
from pcbench.data.own.wild import Limits, Parts
from pcbench.data.preprocessing import Preprocessing
from pcbench.errors import DataError

MIN_ROWS = 10
NAMED_COLUMNS = 12
PLURALS = {"real": "Reals", "whole": "Whole numbers", "bit": "Bits", "category": "Categories"}

log = logging.getLogger(__name__)


def load_own(options: Options, names: Sequence[str] = ()) -> Dataset:
    """`names` are for the features of files without a header."""
    with gathering(options) as faults:
        given = read_all(options, faults)
        given = {split: rows.renamed(names) if names else rows for split, rows in given.items()}
        data, _ = prepared(given, options, SPLITS, faults)
    return data


def prepared(
    given: Parts, options: Options, wanted: Sequence[str], faults: Faults
) -> tuple[Dataset, Limits | None]:
    """With the limits that its rows were held to. A split that is not `wanted` is empty."""
    given = without_dropped_classes(given, options)
    first = given["train"]
    if len(first.names) < 2 or len(first.x) < MIN_ROWS:
        raise DataError(
            f"{first.path} is too small (n_samples={len(first.x)}, n_features={len(first.names)}): "
            f"at least {MIN_ROWS} rows and 2 features are needed."
        )
    given = {split: like(rows, first) for split, rows in given.items()}
    classes = checked_classes(given, options, faults)
    _check_named_columns(first, options, faults)
    parts = split_rows(given, options, wanted)
    parts, columns, limits = _typed(parts, options, faults)
    refuse_leaks(parts["train"], columns, options, faults)

    preprocessing = _preprocessing(parts["train"], columns, options)
    train, valid, test = (
        Split(
            preprocessing.scaled(own.x),
            None if own.labels is None else classes.searchsorted(own.labels),
        )
        for own in (parts.get(split) or first.only(np.arange(0)) for split in SPLITS)
    )
    every = np.concatenate([train.x, valid.x, test.x])
    bounds = column_bounds(every, preprocessing, shared=first.image_shape is not None)
    binary = all(column.kind == "bit" for column in columns.values())
    names = tuple(classes.tolist())
    data = Dataset(train, valid, test, preprocessing, bounds, binary, names, first.image_shape)
    if not faults.messages:
        _describe(first, data, int(np.isnan(every).sum()))
    return data, limits


def _typed(parts: Parts, options: Options, faults: Faults) -> tuple[Parts, Columns, Limits | None]:
    """As numbers that suit their columns' kinds."""
    train = parts["train"]
    if empty := [name for place, name in enumerate(train.names) if not train.filled(place).any()]:
        ignore = override("ignore", *options.ignore, *empty[:20], listed=True)
        faults.add(
            f"{train.path}: no training row has a value for {empty[0]!r}. Set {ignore}.",
            ignore=empty,
        )
    decided = decide(_emptied(train, empty), options, faults)
    refused = [name for name in train.names if name in empty or name not in decided]
    columns = {name: decided.get(name, Column("real")) for name in train.names}
    parts = {split: _emptied(rows, refused) for split, rows in parts.items()}
    parts = conformed(parts, columns, options, faults)
    if unread := np.compress(np.isnan(parts["train"].x).all(0), train.names).tolist():
        if not faults.messages:
            raise DataError(f"{train.path}: every training value of {unread[0]!r} is wild.")
        parts = {split: _emptied(rows, unread) for split, rows in parts.items()}
    numeric = [column.kind in ("real", "whole") for column in columns.values()]
    limits = Limits(parts["train"], numeric) if any(numeric) and options.wild != "keep" else None
    if limits and (tame := limits.applied(parts, options, faults)) is not parts:
        # Wild values may have hidden that a column holds bits, or whole numbers.
        stated = train.names if options.binary is False else options.continuous
        names = [name for name in np.compress(numeric, train.names).tolist() if name not in stated]
        columns |= number_kinds(tame["train"], names, options)
        parts = without_stray_bits(tame, columns, options, faults)
    if "test" in parts:
        parts = without_fractions(parts, columns, options, faults)
    return parts, columns, limits


def _emptied(rows: Rows, names: list[str]) -> Rows:
    """With zeros in these columns, which are refused already, so that the rest can be checked."""
    if not names:
        return rows
    text = {name: cells for name, cells in rows.text.items() if name not in names}
    return replace(rows, x=np.where(np.isin(rows.names, names), 0, rows.x), text=text)


def _preprocessing(train: Rows, columns: Columns, options: Options) -> Preprocessing:
    scaling = Preprocessing.standardising(train.x, shared=train.image_shape is not None)
    discrete = [column.kind in ("bit", "category") for column in columns.values()]
    return replace(
        scaling,
        shift=tuple(np.where(discrete, 0, scaling.shift).tolist()),
        scale=tuple(np.where(discrete, 1, scaling.scale).tolist()),
        names=tuple(columns),
        kinds=tuple(column.kind for column in columns.values()),
        words=tuple(column.words for column in columns.values()),
        gap_marks=tuple(options.missing),
        whole_ranges=tuple(
            (place, float(np.nanmin(values)), float(np.nanmax(values)))
            for place, (column, values) in enumerate(zip(columns.values(), train.x.T, strict=True))
            if column.kind == "whole"
        ),
    )


def _check_named_columns(first: Rows, options: Options, faults: Faults) -> None:
    for key in ("keep", "categorical", "continuous"):
        allowed = [*first.names, *options.ignore]
        if unknown := [name for name in getattr(options, key) if name not in allowed]:
            faults.add(str(no_such_column(first.path, key, unknown[0], first.names)))
    if both := [name for name in options.categorical if name in options.continuous]:
        raise DataError(f"Both dataset.categorical and .continuous name {both[0]!r}. Keep one.")
    if (options.categorical or options.continuous) and (options.binary or first.image_shape):
        raise DataError(
            "With dataset.binary=true, and in images, all columns have one kind. Leave out "
            "dataset.categorical and dataset.continuous."
        )


def _describe(first: Rows, data: Dataset, gaps: int) -> None:
    sizes = ", ".join(f"{len(split.x):,}" for split in (data.train, data.valid, data.test))
    log.info(
        "%s: %s features, %s, %s missing values. Training, validation and test rows: %s.",
        first.path,
        f"{data.variables:,}",
        f"{data.classes} classes" if data.class_names else "no label",
        f"{gaps:,}",
        sizes,
    )
    counts = data.preprocessing.categories()
    for kind, plural in PLURALS.items():
        about = zip(first.names, data.kinds, counts, strict=True)
        names = [f"{name} ({n})" if n else name for name, own, n in about if own == kind]
        if len(names) == data.variables > NAMED_COLUMNS:
            log.info("  %s: all.", plural)
        elif names:
            more = len(names) - NAMED_COLUMNS
            log.info(
                "  %s: %s.",
                plural,
                ", ".join(names[:NAMED_COLUMNS]) + f" and {more:,} more" * (more > 0),
            )
