"""Read a text file, workbook or Parquet file into named columns, whose cells are not yet typed."""

import csv
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Literal
from zipfile import ZipFile

import pandas as pd
from pyarrow import parquet

from pcbench.data.own.cells import SEMICOLONS, TEXT, looks_like_a_value
from pcbench.data.own.options import DELIMITERS, MAX_BYTES, Options, check_limits, override
from pcbench.data.words import tidy
from pcbench.errors import DataError

SAMPLED_LINES = 50
ROWS_PER_BLOCK = 2000
STRAY_QUOTE = "If a quote is never closed, set dataset.quotes=false to read quotes as plain text."


def read_text(path: Path, options: Options) -> pd.DataFrame:
    """pandas' own parser would pad a short row and run on after a stray quote, both unnoticed."""
    widths: dict[int, int] = {}
    blocks = []
    field_limit = csv.field_size_limit(MAX_BYTES)  # under a wrong delimiter, a line is one cell
    try:
        delimiter = DELIMITERS[options.delimiter or _delimiter(path, options)]
        records = _records(path, options, delimiter)
        while block := dict(islice(records, ROWS_PER_BLOCK)):
            widths |= {row: len(cells) for row, cells in block.items()}
            check_limits(path, 0, max(map(len, block.values())))
            if options.quotes is None:
                _check_quotes(path, block, delimiter)
            blocks.append(pd.DataFrame(block.values(), index=list(block), dtype=TEXT))
    except UnicodeError as error:
        raise DataError(
            f"{path} is not {options.encoding.removesuffix('-sig')} text. Name its encoding: "
            "dataset.encoding=cp1252 for Excel's plain CSV in the West, or dataset.encoding=utf-16 "
            "for its Unicode text."
        ) from error
    except csv.Error as error:
        raise DataError(f"{path} cannot be read ({error}). {STRAY_QUOTE}") from error
    finally:
        csv.field_size_limit(field_limit)
    table = _with_header(path, pd.concat(blocks or [pd.DataFrame()]), options)
    for row in table.index:
        if widths[row] < table.attrs["width"]:
            raise DataError(
                f"{path}, row {row} has {widths[row]} cells where {table.attrs['width']} are "
                "expected. Leave a missing value empty, and keep its delimiter."
            )
    table.attrs = {SEMICOLONS: delimiter == ";"}
    return table


def read_workbook(path: Path, options: Options) -> pd.DataFrame:
    if path.suffix.lower() != ".xls":
        check_limits(path, unpacked_size(path))
    with pd.ExcelFile(path, engine="calamine") as book:
        names = list(map(str, book.sheet_names))
        if options.sheet not in (None, *names):
            raise DataError(f"{path} has no sheet {options.sheet!r}, only {', '.join(names)}.")
        wanted = [options.sheet] if options.sheet else names
        sheets = {
            name: pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
            for name in wanted
        }
    filled = [name for name in wanted if sheets[name].size] or wanted[:1]
    if len(filled) > 1:
        raise DataError(
            f"{path} has several sheets: {', '.join(filled)}. "
            f"Choose one, as in {override('sheet', filled[0])}."
        )
    mark = "," if options.decimal == "comma" else "."
    grid = sheets[filled[0]].map(
        lambda v: repr(v).replace(".", mark) if type(v) is float else str(v)
    )
    check_limits(path, 0, grid.shape[1])
    return _with_header(
        path, grid.set_axis(grid.index + 1)[options.skip_rows :].astype(TEXT), options
    )


def read_parquet(path: Path, options: Options) -> pd.DataFrame:
    layout = parquet.read_metadata(path)
    check_limits(path, 8 * layout.num_rows * layout.num_columns, layout.num_columns)
    table = pd.read_parquet(path)
    named = set(table.index.names) - {None, *table.columns}  # such an index is a column
    table = table.reset_index(drop=not named)
    table.columns = pd.Index([tidy(str(name)) for name in table.columns])
    return table.set_axis(table.index + 1)


def unpacked_size(path: Path) -> int:
    with ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _records(path: Path, options: Options, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """With their numbers, as a spreadsheet counts them."""
    with path.open(encoding=options.encoding, newline="") as file:
        quoting: Literal[0, 3] = csv.QUOTE_NONE if options.quotes is False else csv.QUOTE_MINIMAL
        reader = csv.reader(file, delimiter=delimiter, quoting=quoting, skipinitialspace=True)
        yield from islice(enumerate(reader, 1), options.skip_rows, None)


def _check_quotes(path: Path, block: dict[int, list[str]], delimiter: str) -> None:
    """A cell with a line break and a whole row's delimiters has probably swallowed rows."""
    for row, cells in block.items():
        if any(map("".join(cells).__contains__, "\r\n")):
            for cell in cells:
                if len(cell.splitlines()) > 1 and cell.count(delimiter) >= len(cells) - 1:
                    raise DataError(
                        f"{path}, row {row} has a quoted cell that runs over the next rows. "
                        f"{STRAY_QUOTE} If that is one cell, set dataset.quotes=true."
                    )


def _delimiter(path: Path, options: Options) -> str:
    """The one that cuts the most rows into the same number of cells. A semicolon or tab wins a
    tie with a comma, which is then within numbers or names."""

    def regularity(name: str) -> int:
        records = (cells for _, cells in _records(path, options, DELIMITERS[name]) if cells)
        widths = Counter(len(cells) for cells in islice(records, SAMPLED_LINES) if len(cells) > 1)
        return max(widths.values(), default=0)

    return max(("tab", "semicolon", "pipe", "comma"), key=regularity)


def _with_header(path: Path, grid: pd.DataFrame, options: Options) -> pd.DataFrame:
    """Leaves out only rows and nameless columns that hold nothing. The index is the row number."""
    grid = grid.fillna("").apply(lambda column: column.str.strip())
    filled = (grid != "").astype(bool)
    grid, filled = grid[filled.any(axis=1)], filled[filled.any(axis=1)]
    if grid.empty:
        raise DataError(f"{path} has no rows.")
    counts = filled.sum(axis=1).head(SAMPLED_LINES)
    if counts.max() < 2:
        raise DataError(
            f"{path} has a single column. If its cells are separated, set dataset.delimiter to one "
            f"of {', '.join(DELIMITERS)}."
        )
    if options.header is False:
        names = [""] * grid.shape[1]
    else:
        names = list(map(tidy, grid.iloc[0]))
        if options.header is None:
            _check_header(path, grid.head(SAMPLED_LINES), options)
        grid, filled = grid.iloc[1:], filled.iloc[1:]
    used = [place for place, name in enumerate(names) if name or filled.iloc[:, place].any()]
    for place in used:
        if not names[place]:
            names[place] = f"column_{place + 1}"
            if options.header is not False and names[place] not in (*options.ignore, options.label):
                raise _nameless(path, names[place], grid.iloc[:, place], options)
    table: pd.DataFrame = grid.iloc[:, used].set_axis([names[place] for place in used], axis=1)
    table.attrs["width"] = used[-1] + 1
    return table


def _check_header(path: Path, top: pd.DataFrame, options: Options) -> None:
    rows = {row: [tidy(cell) for cell in cells if cell] for row, *cells in top.itertuples()}
    (first, given), *later = rows.items()
    widest = max(map(len, rows.values()))
    if len(given) < widest:
        wide = {row: cells for row, cells in later if len(cells) >= max(widest - 1, len(given) + 1)}
        wordy = [row for row, cells in wide.items() if not any(map(looks_like_a_value, cells))]
        if wordy or len(given) == 1 or 2 * len(given) < widest:
            header = [*wordy, *wide][0]
            raise DataError(
                f"{path}, row {first} ({given[0]!r}) looks like a title above the header. "
                f"Set dataset.skip_rows={header - 1} to start at row {header}."
            )
    values = sum(map(looks_like_a_value, given))
    named = options.label in given and not looks_like_a_value(options.label)
    if not named and values >= max(1, len(given) - 1):
        raise DataError(
            f"{path} starts with values where a header is expected. Set dataset.header=false to "
            "call the columns column_1, column_2 and so on, or dataset.header=true if these are "
            "their names."
        )


def _nameless(path: Path, name: str, column: "pd.Series[str]", options: Options) -> DataError:
    row = column.index[column != ""][0]
    if name == "column_1":
        ignore = override("ignore", *options.ignore, name, listed=True)
        remedy = f"If it holds row numbers, set {ignore}. Otherwise name it."
    else:
        remedy = (
            "Look for an unquoted delimiter in that row, or complete the header: R's write.table "
            "leaves out the name of the first column."
        )
    return DataError(
        f"{path}, row {row} has a value ({column[row]!r}) in {name}, which the header does not "
        f"name. {remedy}"
    )
