"""Read a text file, workbook or Parquet file into named columns, whose cells are not yet typed."""

import csv
import gzip
import logging
import re
from collections import Counter
from collections.abc import Iterator
from itertools import dropwhile, islice
from pathlib import Path
from typing import IO, Literal
from zipfile import ZipFile

import pandas as pd
from pyarrow import parquet

from pcbench.data.own.cells import SEMICOLONS, TEXT
from pcbench.data.own.faults import Faults
from pcbench.data.own.header import SAMPLED_LINES, with_header
from pcbench.data.own.options import DELIMITERS, MAX_BYTES, Options, check_limits, override
from pcbench.data.words import tidy
from pcbench.errors import DataError

DECLARED_DELIMITER = re.compile(r'"?sep=(.)"?[,;\t]*[\r\n]*', re.IGNORECASE)  # for Excel
MOST_TITLE_ROWS = 5
ROWS_PER_BLOCK = 2000
STRAY_QUOTE = "If a quote is never closed, set dataset.quotes=false to read quotes as plain text."

log = logging.getLogger(__name__)


def read_text(path: Path, options: Options, faults: Faults) -> pd.DataFrame:
    """pandas' own parser would pad a short row and run on after a stray quote, both unnoticed."""
    widths: dict[int, int] = {}
    blocks = []
    field_limit = csv.field_size_limit(MAX_BYTES)  # under a wrong delimiter, a line is one cell
    try:
        delimiter = _delimiter(path, options)
        records = _records(path, options, delimiter)
        if options.header is False:
            records = dropwhile(lambda record: _is_a_title(path, *record), records)
        while block := dict(islice(records, ROWS_PER_BLOCK)):
            widths |= {row: len(cells) for row, cells in block.items()}
            check_limits(path, 0, max(map(len, block.values())))
            if options.quotes is None:
                _check_quotes(path, block, delimiter)
            blocks.append(pd.DataFrame(block.values(), index=list(block), dtype=TEXT))
    except csv.Error as error:
        raise DataError(f"{path} cannot be read ({error}). {STRAY_QUOTE}") from error
    finally:
        csv.field_size_limit(field_limit)
    table = with_header(path, pd.concat(blocks or [pd.DataFrame()]), options, faults)
    for row in table.index:
        if widths[row] < table.attrs["width"]:
            raise DataError(
                f"{path}, row {row} has {widths[row]} cells where {table.attrs['width']} are "
                "expected. Leave a missing value empty, and keep its delimiter."
            )
    table.attrs = {SEMICOLONS: delimiter == ";"}
    return table


def read_workbook(path: Path, options: Options, faults: Faults) -> pd.DataFrame:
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
    return with_header(
        path, grid.set_axis(grid.index + 1)[options.skip_rows :].astype(TEXT), options, faults
    )


def read_parquet(path: Path, options: Options, faults: Faults) -> pd.DataFrame:
    layout = parquet.read_metadata(path)
    check_limits(path, 8 * layout.num_rows * layout.num_columns, layout.num_columns)
    table = pd.read_parquet(path)
    named = set(table.index.names) - {None, *table.columns}  # such an index is a column
    table = table.reset_index(drop=not named)
    table.columns = pd.Index([tidy(str(name)) for name in table.columns])
    return table.set_axis(table.index + 1)


def open_text(path: Path, options: Options) -> IO[str]:
    opener = gzip.open if is_gzipped(path) else open
    return opener(path, "rt", encoding=options.encoding, newline="")


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def unpacked_size(path: Path) -> int:
    if is_gzipped(path):  # its own record of the size wraps at 4 GB
        with gzip.open(path) as file:
            return file.seek(MAX_BYTES + 1)
    with ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _records(path: Path, options: Options, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """With their numbers, as a spreadsheet counts them."""
    with open_text(path, options) as file:
        declared = DECLARED_DELIMITER.fullmatch(file.readline()) is not None
        if not declared:
            file.seek(0)
        quoting: Literal[0, 3] = csv.QUOTE_NONE if options.quotes is False else csv.QUOTE_MINIMAL
        reader = csv.reader(file, delimiter=delimiter, quoting=quoting, skipinitialspace=True)
        yield from islice(
            enumerate(reader, 1 + declared), max(0, options.skip_rows - declared), None
        )


def _is_a_title(path: Path, row: int, cells: list[str]) -> bool:
    """For the first rows of a file without a header."""
    if title := len(cells) == 1 and row <= MOST_TITLE_ROWS and " " in cells[0].strip():
        log.info("%s: leaving out the title in row %d.", path, row)
    return title or not cells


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
    if options.delimiter:
        return DELIMITERS[options.delimiter]
    with open_text(path, options) as file:
        if declared := DECLARED_DELIMITER.fullmatch(file.readline()):
            return declared[1]

    def regularity(name: str) -> int:
        records = (cells for _, cells in _records(path, options, DELIMITERS[name]) if cells)
        widths = Counter(len(cells) for cells in islice(records, SAMPLED_LINES) if len(cells) > 1)
        return max(widths.values(), default=0)

    return DELIMITERS[max(("tab", "semicolon", "pipe", "comma"), key=regularity)]
