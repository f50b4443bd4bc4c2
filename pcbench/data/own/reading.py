"""Read each of a user's files by its format, and match their columns."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
import pandas as pd
from python_calamine import CalamineError

from pcbench.data.own import files, formats
from pcbench.data.own.arrays import read_arrays
from pcbench.data.own.carving import SPLITS
from pcbench.data.own.cells import no_such_column, typed_rows
from pcbench.data.own.faults import Faults
from pcbench.data.own.options import Options, Rows, check_limits
from pcbench.errors import DataError

Reader = Callable[[Path, Options, Faults], pd.DataFrame]
TEXT_READERS: dict[str, Reader] = {
    **dict.fromkeys((".csv", ".tsv", ".txt", ".tab", ".data", ".test"), files.read_text),
    ".arff": formats.read_arff,
    **dict.fromkeys((".libsvm", ".svm"), formats.read_libsvm),
}
OTHER_READERS: dict[str, Reader] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), files.read_workbook),
    **dict.fromkeys((".parquet", ".pq"), files.read_parquet),
}
UNREADABLE = (ValueError, OverflowError, OSError, EOFError, zlib.error, BadZipFile, CalamineError)
MAX_VALUE = 1e100  # a variance needs its square

log = logging.getLogger(__name__)


def read_all(options: Options, faults: Faults) -> dict[str, Rows]:
    """By split."""
    names = (options.path, options.valid_path, options.test_path)
    paths = {
        split: Path(name).expanduser() for split, name in zip(SPLITS, names, strict=True) if name
    }
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise DataError("dataset.path, .valid_path and .test_path must name different files.")
    given: dict[str, Rows] = {}
    unread = []
    for split, path in paths.items():
        try:
            usual = given["train"].decimal if "train" in given else "point"
            found = _read(path, options, faults, split == "train", usual)
        except DataError as error:
            unread.append(error)
            continue
        if split in given or (split != "train" and len(found) > 1):
            raise DataError(f"Two files hold {split} rows. Leave dataset.{split}_path out.")
        given |= found if split == "train" else {split: found["train"]}
    for earlier in unread[:-1]:
        faults.add(str(earlier))
    if unread:
        raise unread[-1]
    return given


def _read(
    path: Path, options: Options, faults: Faults, is_first: bool, usual_decimal: str
) -> dict[str, Rows]:
    zipped = files.is_gzipped(path)
    suffix = (path.with_suffix("") if zipped else path).suffix.lower()
    if not path.is_file():
        raise DataError(f"There is no file {path}.")
    try:
        check_limits(path, files.unpacked_size(path) if zipped else path.stat().st_size)
        if suffix == ".npz" and not zipped:
            return read_arrays(path, options, faults)
        reader = _reader(path, suffix, options)
        table = reader(path, options, faults)
    except UnicodeError as error:
        raise DataError(
            f"{path} is not {options.encoding.removesuffix('-sig')} text. Name its encoding: "
            "dataset.encoding=cp1252 for Excel's plain CSV in the West, or dataset.encoding=utf-16 "
            "for its Unicode text."
        ) from error
    except UNREADABLE as error:
        reason = str(error).strip()
        raise DataError(f"{path} cannot be read as a {suffix} file: {reason}") from error
    for name in options.ignore if is_first else ():
        if name not in table.columns:
            faults.add(str(no_such_column(path, "ignore", name, list(table.columns))))
    sparse = reader is formats.read_libsvm
    if sparse and options.label is None and formats.LIBSVM_LABEL not in options.ignore:
        options = options.model_copy(update={"label": formats.LIBSVM_LABEL})
    return {
        "train": replace(typed_rows(path, table, options, faults, usual_decimal), sparse=sparse)
    }


def _reader(path: Path, suffix: str, options: Options) -> Reader:
    if suffix in OTHER_READERS and not files.is_gzipped(path):
        return OTHER_READERS[suffix]
    with suppress(UnicodeError):  # LIBSVM files go by any name
        if options.delimiter is None and formats.is_libsvm(path, options):
            return formats.read_libsvm
    if suffix in TEXT_READERS:
        return TEXT_READERS[suffix]
    raise DataError(
        f"{path} must end in one of {', '.join(TEXT_READERS)}, to which .gz may be added, or in "
        f"one of {', '.join(OTHER_READERS)} or .npz."
    )


def like(rows: Rows, first: Rows) -> Rows:
    """With its columns in the order of the first file's."""
    if rows.sparse and rows.names != first.names:
        rows = _as_wide_as(rows, first)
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


def _as_wide_as(rows: Rows, first: Rows) -> Rows:
    """A sparse file ends at its own last index, and the first file decides the columns."""
    if extra := [name for name in rows.names if name not in first.names]:
        log.warning("%s: leaving out %s, which %s lacks.", rows.path, ", ".join(extra), first.path)
    x = pd.DataFrame(rows.x, columns=rows.names).reindex(columns=first.names, fill_value=0)
    text = {name: cells for name, cells in rows.text.items() if name in first.names}
    return replace(rows, x=x.to_numpy(np.float64), names=first.names, text=text)
