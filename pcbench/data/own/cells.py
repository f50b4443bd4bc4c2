"""Type the cells of a table. What is not plainly a number, a truth value or a gap is refused."""

import logging
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Final

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pcbench.data.own.options import Options, Rows, override, tidy
from pcbench.errors import DataError

TEXT: Final = "string[pyarrow]"
SEMICOLONS = "semicolons"  # a key of a table's attrs
TRUTH = {"true": 1.0, "false": 0.0}
NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
GROUPED = "[+-]?[1-9][0-9]{0,2}(?:[,' \xa0\u202f][0-9]{3})+(?:[.][0-9]*)?"
DATE = r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}.*|\d{1,2}:\d\d.*"
SWAP_MARKS = str.maketrans(".,", ",.")

log = logging.getLogger(__name__)


def typed_rows(path: Path, table: pd.DataFrame, options: Options) -> Rows:
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise DataError(
            f"{path} has two columns called {name!r}. Rename one, or set dataset.header=false if "
            "the first row holds values."
        )
    if options.label is not None and options.label not in table.columns:
        alike = [name for name in table.columns if name.casefold() == options.label.casefold()]
        if len(alike) != 1:
            raise no_such_column(path, "label", options.label, list(table.columns))
        table = table.rename(columns={alike[0]: options.label})
    labels = None
    if options.label is not None:
        labels = class_labels(path, table[options.label], options)
        if unlabelled := int((labels == "").sum()):
            log.info("%s: leaving out %d rows without a label.", path, unlabelled)
            table, labels = table[labels != ""], labels[labels != ""]
    names = [name for name in table.columns if name not in (options.label, *options.ignore)]
    x = np.empty((len(table), len(names)))
    plain = np.array([kind.kind in "biuf" for kind in table.dtypes[names]], bool)
    x[:, plain] = table[np.compress(plain, names)].to_numpy(np.float64, na_value=np.nan)
    for place in np.flatnonzero(~plain):
        x[:, place] = _numbers(path, table[names[place]], options)
    marks = [float(mark) for mark in options.missing if re.fullmatch(NUMBER, mark)]
    x[np.isin(x, marks)] = np.nan  # by value: −999 may be written −999.0, or not be text at all
    return Rows(path, x, names, table.index.to_numpy(), labels)


def no_such_column(path: Path, key: str, name: str, columns: list[str]) -> DataError:
    folded = {column.casefold(): column for column in columns}
    close = get_close_matches(name.casefold(), folded, n=1)
    hint = f"Did you mean {folded[close[0]]!r}?" if close else f"It has: {', '.join(columns[:30])}."
    return DataError(f"{path} has no column {name!r}, which dataset.{key} names. {hint}")


def class_labels(path: Path, column: "pd.Series[Any]", options: Options) -> NDArray[np.str_]:
    """Empty for the rows without one, if the user chose to drop them."""
    text = column.astype(TEXT).fillna("")
    text = text.map({label: tidy(label) for label in text.unique()}).astype(TEXT)
    absent = text.isin(["", *options.missing])
    if absent.any() and not options.drop_unlabelled:
        row = text.index[absent][0]
        marker = f" {text[row]!r} counts as none; if it is a class, set 'dataset.missing=[]'."
        raise DataError(
            f"{path}, row {row} has an empty label (rows without one: {absent.sum():,}). Set "
            f"dataset.drop_unlabelled=true to leave them out.{marker if text[row] else ''}"
        )
    # Spreadsheets and pandas write the class 1 as 1.0, and True as TRUE.
    mark = "," if options.decimal == "comma" else r"\."
    text = text.str.replace(rf"^(-?[0-9]+){mark}0+$", r"\1", regex=True)
    if options.fold_case or text[~absent].str.lower().isin(TRUTH).all():
        text = text.str.lower()
    return text.mask(absent, "").to_numpy(str)


def looks_like_a_value(cell: str | None) -> bool:
    return bool(cell and (cell.lower() in TRUTH or re.fullmatch(NUMBER, cell.replace(",", "."))))


def _numbers(path: Path, column: "pd.Series[Any]", options: Options) -> NDArray[np.float64]:
    cells = column.astype(TEXT).fillna("").str.strip()
    text = cells.mask(cells.isin(["", *options.missing])).str.replace("−", "-")
    if options.decimal == "comma":
        text = text.str.replace(".", "\0").str.replace(",", ".").str.replace("\0", ",")
    if options.thousands:
        grouped = text.str.fullmatch(GROUPED).fillna(False)
        text = text.mask(grouped, text.str.replace("[^-+.0-9]", "", regex=True))
    if options.decimal is None and column.attrs.get(SEMICOLONS):
        _check_points(path, text.dropna())
    odd = ~text.str.fullmatch(NUMBER).fillna(True)
    if not odd.any():
        return _floats(text.astype("float64[pyarrow]"))
    truth = text.str.lower().map(TRUTH | {"1": 1.0, "0": 0.0}, na_action="ignore")
    if (truth.notna() | text.isna()).all():
        return _floats(truth)
    raise _not_a_number(path, cells[odd], int(text.count()), options)


def _check_points(path: Path, cells: "pd.Series[str]") -> None:
    """Where semicolons separate the cells, 900 beside 2.107 is likely to mean 2107."""
    whole = cells.str.fullmatch("-?[0-9]{1,3}")
    grouped = cells.str.fullmatch("-?[1-9][0-9]{0,2}(?:[.][0-9]{3})+")
    if whole.any() and grouped.any() and (whole | grouped).all():
        raise DataError(
            f"{path}, column {cells.name!r}: {cells[grouped].iloc[0]!r} is ambiguous. If points "
            "group digits, set dataset.decimal=comma dataset.thousands=true; otherwise "
            "dataset.decimal=point."
        )


def _floats(column: "pd.Series[Any]") -> NDArray[np.float64]:
    return np.asarray(column.to_numpy(np.float64, na_value=np.nan), np.float64)


def _not_a_number(path: Path, odd: "pd.Series[str]", filled: int, options: Options) -> DataError:
    name, cell = str(odd.name), odd.iloc[0]
    ignore = override("ignore", *options.ignore, name, listed=True)
    standard = cell.translate(SWAP_MARKS) if options.decimal == "comma" else cell
    other = "point" if options.decimal == "comma" else "comma"
    swapped = standard.translate(SWAP_MARKS)
    remedies = []
    if re.fullmatch(NUMBER, swapped):
        remedies.append(f"If that is a decimal {other}, set dataset.decimal={other}.")
    if re.fullmatch(GROUPED, standard):
        remedies.append("If its digits are grouped, set dataset.thousands=true.")
    elif not remedies and re.fullmatch(GROUPED, swapped):
        remedies.append(f"For such numbers, set dataset.decimal={other} dataset.thousands=true.")
    if remedies:
        cause = " ".join(remedies)
    elif re.fullmatch(DATE, cell):
        cause = f"It looks like a date or a time. Set {ignore} to leave the column out."
    elif cell == name:
        cause = "The header is repeated there. Delete that row."
    elif odd.nunique() <= 2 and len(odd) < filled:
        gaps = override("missing", *options.missing, cell, listed=True)
        cause = f"If it marks a missing value, set {gaps}. To leave the column out, set {ignore}."
    else:
        label = "" if options.label else f", or {override('label', name)} if it holds the classes"
        cause = f"A text column cannot be a feature. Set {ignore} to leave it out{label}."
    return DataError(
        f"{path}, row {odd.index[0]}, column {name!r}: {cell!r} is not a number. {cause}"
    )
