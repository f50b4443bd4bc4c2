"""From a user's files to a dataset: read them, check them against each other, split and scale."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from python_calamine import CalamineError

from pcbench.data.dataset import Dataset, Split, value_range
from pcbench.data.own import files
from pcbench.data.own.arrays import read_arrays
from pcbench.data.own.carving import SPLITS, split_rows
from pcbench.data.own.cells import no_such_column, typed_rows
from pcbench.data.own.leaks import refuse_leaks
from pcbench.data.own.options import Options, Rows, check_limits, override
from pcbench.data.own.wild import Limits, as_bits
from pcbench.data.preprocessing import Preprocessing
from pcbench.errors import DataError

READERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".tab", ".data"), files.read_text),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), files.read_workbook),
    **dict.fromkeys((".parquet", ".pq"), files.read_parquet),
}
MIN_ROWS = 10
MAX_CLASSES = 1000
MAX_VALUE = 1e100  # a variance needs its square

log = logging.getLogger(__name__)


def load_own(options: Options) -> Dataset:
    return prepared(_read_all(options), options, SPLITS)[0]


def prepared(
    given: dict[str, Rows], options: Options, wanted: Sequence[str]
) -> tuple[Dataset, Limits | None]:
    """With the limits that its rows were held to. A split that is not `wanted` is empty."""
    given = _without_dropped_classes(given, options)
    first = given["train"]
    if len(first.names) < 2 or len(first.x) < MIN_ROWS:
        raise DataError(
            f"{first.path} is too small (n_samples={len(first.x)}, n_features={len(first.names)}): "
            f"at least {MIN_ROWS} rows and 2 features are needed."
        )
    given = {split: _like(rows, first) for split, rows in given.items()}
    classes = _classes(given, options)
    if unknown := [name for name in options.keep if name not in first.names]:
        raise no_such_column(first.path, "keep", unknown[0], first.names)
    parts = split_rows(given, options, wanted)
    _check_training_rows(parts["train"], classes, options)
    bits = as_bits(parts, options)
    limits = None if bits or options.wild == "keep" else Limits(parts["train"])
    if limits:
        parts = limits.applied(parts, options)
        bits = as_bits(parts, options)  # wild values may have hidden that it is a table of bits
    binary, parts = bits is not None, bits or parts
    refuse_leaks(parts["train"], options)

    if binary:
        preprocessing = Preprocessing.identity(len(first.names))
    else:
        shared = first.image_shape is not None
        preprocessing = Preprocessing.standardising(parts["train"].x, shared)
    splits = [
        Split(
            preprocessing.transform(own.x),
            None if own.labels is None else classes.searchsorted(own.labels),
        )
        for own in (parts.get(split) or first.only(np.arange(0)) for split in SPLITS)
    ]
    every = np.concatenate([split.x for split in splits])
    bounds = value_range(every, shared=binary or first.image_shape is not None)
    data = Dataset(
        splits[0],
        splits[1],
        splits[2],
        preprocessing,
        bounds,
        binary,
        tuple(classes.tolist()),
        first.image_shape,
    )
    _describe(first, data, int(np.isnan(every).sum()))
    return data, limits


def _read_all(options: Options) -> dict[str, Rows]:
    names = (options.path, options.valid_path, options.test_path)
    paths = {
        split: Path(name).expanduser() for split, name in zip(SPLITS, names, strict=True) if name
    }
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise DataError("dataset.path, .valid_path and .test_path must name different files.")
    given: dict[str, Rows] = {}
    for split, path in paths.items():
        found = _read(path, options, is_first=split == "train")
        if split in given or (split != "train" and len(found) > 1):
            raise DataError(f"Two files hold {split} rows. Leave dataset.{split}_path out.")
        given |= found if split == "train" else {split: found["train"]}
    return given


def _read(path: Path, options: Options, is_first: bool) -> dict[str, Rows]:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise DataError(f"There is no file {path}.")
    if suffix not in (*READERS, ".npz"):
        raise DataError(f"{path} must end in one of {', '.join(READERS)} or .npz.")
    check_limits(path, path.stat().st_size)
    try:
        if suffix == ".npz":
            return read_arrays(path, options)
        table = READERS[suffix](path, options)
        for name in options.ignore if is_first else ():
            if name not in table.columns:
                raise no_such_column(path, "ignore", name, list(table.columns))
        return {"train": typed_rows(path, table, options)}
    except (ValueError, OSError, BadZipFile, CalamineError) as error:
        reason = str(error).strip()
        raise DataError(f"{path} cannot be read as a {suffix} file: {reason}") from error


def _without_dropped_classes(given: dict[str, Rows], options: Options) -> dict[str, Rows]:
    for name in options.drop_classes:
        label = name.lower() if options.fold_case else name
        kept = {
            s: rows.only(rows.labels != label)
            for s, rows in given.items()
            if rows.labels is not None
        }
        count = sum(len(given[split].x) - len(rows.x) for split, rows in kept.items())
        if not count:
            raise DataError(f"dataset.drop_classes names {name!r}, which is the label of no row.")
        log.info("Leaving out the class %r. Its rows: %d.", name, count)
        given = given | kept
    return given


def _like(rows: Rows, first: Rows) -> Rows:
    """With its columns in the order of the first file's."""
    if odd := sorted(set(rows.names) ^ set(first.names)):
        raise DataError(
            f"Only one of {first.path} and {rows.path} has {odd[0]!r}. Add it to the other, or to "
            "dataset.ignore."
        )
    if (rows.labels is None, rows.image_shape) != (first.labels is None, first.image_shape):
        raise DataError(
            f"The splits in {first.path} and {rows.path} differ in labels or image size."
        )
    if not len(rows.x):
        raise DataError(f"{rows.path} has no rows.")
    if len(huge := np.argwhere(np.abs(rows.x) > MAX_VALUE)):
        row, column = huge[0]
        raise DataError(
            f"{rows.path}, row {rows.numbers[row]}, column {rows.names[column]!r}: "
            f"{rows.x[row, column]:g} cannot be scaled. Leave such a cell empty, or add its value "
            "to dataset.missing."
        )
    if rows.names == first.names:
        return rows
    place = {name: index for index, name in enumerate(rows.names)}
    return replace(rows, x=rows.x[:, [place[name] for name in first.names]], names=first.names)


def _classes(given: dict[str, Rows], options: Options) -> NDArray[np.str_]:
    first = given["train"]
    if first.labels is None:
        return np.array([], str)
    every = np.concatenate([rows.labels for rows in given.values() if rows.labels is not None])
    classes, counts = np.unique(every, return_counts=True)
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise DataError(
            f"{first.path}: dataset.label must name a column with 2 to {MAX_CLASSES:,} classes; "
            f"this one has {len(classes):,}."
        )
    if options.fold_case is None:
        (folded, spellings), *_ = Counter(map(str.lower, classes.tolist())).most_common(1)
        if spellings > 1:
            alike = " and ".join(repr(name) for name in classes.tolist() if name.lower() == folded)
            raise DataError(
                f"{first.path}: the labels {alike} differ only in case. Set dataset.fold_case=true "
                "to join them, or false to keep them apart."
            )
    if names := classes[counts < 2].tolist():
        drop = override("drop_classes", *options.drop_classes, *names[:20], listed=True)
        raise DataError(
            f"{first.path}: the class {names[0]!r} has only one row. Set {drop} to leave out such "
            "classes, or check that dataset.label names a column of classes."
        )
    return classes


def _check_training_rows(train: Rows, classes: NDArray[np.str_], options: Options) -> None:
    if empty := [train.names[column] for column in np.flatnonzero(np.isnan(train.x).all(0))]:
        ignore = override("ignore", *options.ignore, *empty[:20], listed=True)
        raise DataError(
            f"{train.path}: no training row has a value for {empty[0]!r}. Set {ignore}."
        )
    if train.labels is not None and (absent := np.setdiff1d(classes, train.labels).tolist()):
        drop = override("drop_classes", *options.drop_classes, *absent[:20], listed=True)
        raise DataError(
            f"{train.path}: the class {absent[0]!r} has no training row. Set {drop} to leave out "
            "such classes, or check that dataset.label names a column of classes."
        )


def _describe(first: Rows, data: Dataset, gaps: int) -> None:
    sizes = ", ".join(f"{len(split.x):,}" for split in (data.train, data.valid, data.test))
    log.info(
        "%s: %s %s features, %s, %s missing values. Training, validation and test rows: %s.",
        first.path,
        f"{data.variables:,}",
        "binary" if data.binary else "continuous",
        f"{data.classes} classes" if data.class_names else "no label",
        f"{gaps:,}",
        sizes,
    )
