"""Sort the cells of a table into numbers, words and gaps."""

import logging
import re
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Final

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pcbench.data.own.faults import Faults
from pcbench.data.own.options import Options, Rows
from pcbench.data.words import NUMBER, TRUTH, tidy, word_of
from pcbench.errors import DataError

TEXT: Final = "string[pyarrow]"
SEMICOLONS = "semicolons"  # a key of a table's attrs
GROUPED = "[+-]?[1-9][0-9]{0,2}(?:[,' \xa0\u202f][0-9]{3})+(?:[.][0-9]*)?"
SWAP_MARKS = str.maketrans(".,", ",.")

log = logging.getLogger(__name__)


def typed_rows(
    path: Path, table: pd.DataFrame, options: Options, faults: Faults, usual: str = "point"
) -> Rows:
    """`usual` is the decimal mark for a file with semicolons that does not show its own."""
    if table.columns.has_duplicates:
        name = table.columns[table.columns.duplicated()][0]
        raise DataError(
            f"{path} has two columns called {name!r}. Rename one, or set dataset.header=false if "
            "the first row holds values."
        )
    if options.label is not None and options.label not in table.columns:
        alike = [name for name in table.columns if name.casefold() == options.label.casefold()]
        if len(alike) == 1:
            table = table.rename(columns={alike[0]: options.label})
        else:
            faults.add(str(no_such_column(path, "label", options.label, list(table.columns))))
            options = options.model_copy(update={"label": None})
    names = [name for name in table.columns if name not in (options.label, *options.ignore)]
    semicolons = options.decimal is None and table.attrs.get(SEMICOLONS)
    if semicolons:
        numeric = [name for name in names if name not in options.categorical]
        options = options.model_copy(update={"decimal": _decimal_mark(table[numeric], usual)})
        if options.decimal:
            log.info("%s: reading commas as decimal marks.", path)
    labels = None
    if options.label is not None:
        labels = class_labels(path, table[options.label], options, faults)
        if unlabelled := int((labels == "").sum()):
            log.info("%s: leaving out %d rows without a label.", path, unlabelled)
            table, labels = table[labels != ""], labels[labels != ""]
    types = dict(table.dtypes[names])
    nominal = frozenset(name for name in names if isinstance(types[name], pd.CategoricalDtype))
    x, text = np.empty((len(table), len(names))), {}
    plain = np.array([types[name].kind in "iuf" for name in names], bool)
    x[:, plain] = table[np.compress(plain, names)].to_numpy(np.float64, na_value=np.nan)
    marks = [float(mark) for mark in options.missing if re.fullmatch(NUMBER, mark)]
    for place in np.flatnonzero(~plain):
        name = names[place]
        cells = table[name].astype(TEXT).fillna("").str.strip()
        cells = cells.mask(cells.isin(["", *options.missing]))
        if semicolons and options.decimal is None and name not in options.categorical:
            _check_points(path, cells.dropna(), faults)
        x[:, place] = _numbers(cells, options)
        worded = np.isnan(x[:, place]) & cells.notna().to_numpy()
        if worded.any() or name in (*nominal, *options.categorical):
            text[name] = own = _words(cells.mask(np.isin(x[:, place], marks)))
            truth = np.array(
                [*(TRUTH.get(word.lower(), np.nan) for word in own.categories), np.nan]
            )
            x[worded, place] = truth[own.codes[worded]]
    x[np.isin(x, marks)] = np.nan  # by value: −999 may be written −999.0, or not be text at all
    numbers, decimal = table.index.to_numpy(), options.decimal or "point"
    return Rows(path, x, names, numbers, labels, None, text, nominal, decimal)


def no_such_column(path: Path, key: str, name: str, columns: list[str]) -> DataError:
    folded = {column.casefold(): column for column in columns}
    close = get_close_matches(name.casefold(), folded, n=1)
    listed = columns if len(columns) <= 30 else [*columns[:29], "…", columns[-1]]
    hint = f"Did you mean {folded[close[0]]!r}?" if close else f"It has: {', '.join(listed)}."
    return DataError(f"{path} has no column {name!r}, which dataset.{key} names. {hint}")


def class_labels(
    path: Path, column: "pd.Series[Any]", options: Options, faults: Faults
) -> NDArray[np.str_]:
    """Empty for the rows without one."""
    text = column.astype(TEXT).fillna("")
    text = text.map({label: tidy(label) for label in text.unique()}).astype(TEXT)
    absent = text.isin(["", *options.missing])
    if absent.any() and not options.drop_unlabelled:
        row = text.index[absent][0]
        marker = f" {text[row]!r} counts as none; if it is a class, set 'dataset.missing=[]'."
        faults.add(
            f"{path}, row {row} has an empty label (rows without one: {absent.sum():,}). Set "
            f"dataset.drop_unlabelled=true to leave them out.{marker if text[row] else ''}",
            drop_unlabelled="true",
        )
    if options.label_suffix:
        text = text.str.removesuffix(options.label_suffix)
    # Spreadsheets and pandas write the class 1 as 1.0, and True as TRUE.
    mark = "," if options.decimal == "comma" else r"\."
    text = text.str.replace(rf"^(-?[0-9]+){mark}0+$", r"\1", regex=True)
    if options.fold_case or text[~absent].str.lower().isin(["true", "false"]).all():
        text = text.str.lower()
    return text.mask(absent, "").to_numpy(str)


def looks_like_a_value(cell: str) -> bool:
    """Not yes or no, since columns are called y and n."""
    return cell.lower() in ("true", "false") or bool(re.fullmatch(NUMBER, cell.replace(",", ".")))


def _numbers(cells: "pd.Series[str]", options: Options) -> NDArray[np.float64]:
    """NaN for all other cells."""
    text = cells.str.replace("−", "-")
    if options.decimal == "comma":
        text = text.str.replace(".", "\0").str.replace(",", ".").str.replace("\0", ",")
    if options.thousands:
        grouped = text.str.fullmatch(GROUPED).fillna(False)
        text = text.mask(grouped, text.str.replace("[^-+.0-9]", "", regex=True))
    numbers = text.where(text.str.fullmatch(NUMBER).fillna(False)).astype("float64[pyarrow]")
    return np.asarray(numbers.to_numpy(np.float64, na_value=np.nan), np.float64)


def _words(cells: "pd.Series[str]") -> "pd.Categorical[str]":
    codes, spellings = pd.factorize(cells)
    return pd.Categorical(np.array([*map(word_of, spellings), None], object)[codes])


def _decimal_mark(table: pd.DataFrame, usual: str) -> str | None:
    """A comma, if more cells can only be read with that than only with a point."""
    cells = pd.concat([pd.Series([], dtype=TEXT), *(column for _, column in table.items())])

    def proofs(mark: str) -> int:
        fraction = cells.str.fullmatch(f"[-+−]?[0-9]*[{mark}][0-9]+(?:[eE][-+]?[0-9]+)?")
        grouped = cells.str.fullmatch(f"[-+−]?[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}")
        return int((fraction & ~grouped).sum())

    return "comma" if proofs(",") + (usual == "comma") > proofs(".") else None


def _check_points(path: Path, cells: "pd.Series[str]", faults: Faults) -> None:
    """Where semicolons separate the cells, 900 beside 2.107 is likely to mean 2107."""
    whole = cells.str.fullmatch("-?[0-9]{1,3}")
    grouped = cells.str.fullmatch("-?[1-9][0-9]{0,2}(?:[.][0-9]{3})+")
    if whole.any() and grouped.any() and (whole | grouped).all():
        faults.add(
            f"{path}, column {cells.name!r}: {cells[grouped].iloc[0]!r} is ambiguous. If points "
            "group digits, set dataset.decimal=comma dataset.thousands=true; otherwise "
            "dataset.decimal=point.",
            decimal="comma",
            thousands="true",
        )
