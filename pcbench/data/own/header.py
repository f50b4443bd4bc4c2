"""Find the header in a grid of text cells: below any title, and apart from a row index."""

import logging
from pathlib import Path

import pandas as pd

from pcbench.data.own.cells import looks_like_a_value
from pcbench.data.own.faults import Faults
from pcbench.data.own.options import DELIMITERS, Options, override
from pcbench.data.words import tidy
from pcbench.errors import DataError

SAMPLED_LINES = 50
SAMPLED_BODY = 1000  # rows in which a first row's cells may recur

log = logging.getLogger(__name__)


def with_header(path: Path, grid: pd.DataFrame, options: Options, faults: Faults) -> pd.DataFrame:
    """The index is the row number. `attrs` has the number of cells that a row needs."""
    grid = grid.fillna("").apply(lambda column: column.str.strip())
    filled = (grid != "").astype(bool)
    grid, filled = grid[filled.any(axis=1)], filled[filled.any(axis=1)]
    if grid.empty:
        raise DataError(f"{path} has no rows.")
    if filled.head(SAMPLED_LINES).sum(axis=1).max() < 2:
        raise DataError(
            f"{path} has a single column. If its cells are separated, set dataset.delimiter to one "
            f"of {', '.join(DELIMITERS)}."
        )
    header = options.header
    if header is None:
        title = _title_rows(path, grid, options)
        grid, filled = grid.iloc[title:], filled.iloc[title:]
        if not (header := not _starts_with_values(grid, options)):
            last = f"column_{filled.any().to_numpy().nonzero()[0][-1] + 1}"
            faults.add(
                f"{path} starts with values where a header is expected. Set dataset.header=false "
                f"to call the columns column_1 to {last}, or dataset.header=true if these are "
                "their names.",
                header="false",
            )
    names = list(map(tidy, grid.iloc[0])) if header else [""] * grid.shape[1]
    if header:
        _refuse_repeated_header(path, grid)
        grid, filled = grid.iloc[1:], filled.iloc[1:]
    used = [place for place, name in enumerate(names) if name or filled.iloc[:, place].any()]
    width = used[-1] + 1
    for place in [place for place in used if not names[place]]:
        names[place], column = f"column_{place + 1}", grid.iloc[:, place]
        if not header or names[place] in (*options.ignore, options.label):
            continue
        if place != used[0] or not _is_an_index(column):
            raise _nameless(path, names[place], column, options)
        log.info("%s: leaving out the first column, which has no name and numbers the rows.", path)
        used = used[1:]
    table: pd.DataFrame = grid.iloc[:, used].set_axis([names[place] for place in used], axis=1)
    table.attrs["width"] = width
    return table


def _title_rows(path: Path, grid: pd.DataFrame, options: Options) -> int:
    """How many shorter rows lie above one that can only be the header."""
    top = grid.head(SAMPLED_LINES).to_numpy(object)
    rows = [[tidy(cell) for cell in cells if cell] for cells in top]
    widest = max(map(len, rows))
    for place, cells in enumerate(rows):
        above = max(map(len, rows[:place]), default=0)
        if above >= widest or (place and options.label in rows[0] and len(rows[0]) >= widest - 1):
            break
        if not place or len(cells) <= above or len(cells) < widest - 1:
            continue
        # A row that lacks one name may be a header over an index, or a title.
        sure = above < widest - 1 or above == 1 or _words_over_numbers(grid[place:], options)
        if sure and not _starts_with_values(grid[place:], options, strictly=True):
            log.info("%s: leaving out the title above row %d.", path, grid.index[place])
            return place
    if len(rows[0]) == 1 or 2 * len(rows[0]) < widest:
        start = next(own for own, cells in enumerate(rows) if len(cells) >= max(2, widest - 1))
        raise DataError(
            f"{path}, row {grid.index[0]} ({rows[0][0]!r}) looks like a title above the header. "
            f"Set dataset.skip_rows={grid.index[start] - 1} to start at row {grid.index[start]}."
        )
    return 0


def _starts_with_values(grid: pd.DataFrame, options: Options, strictly: bool = False) -> bool:
    """Whether the first row is like the others. `strictly`, one cell that is suffices."""
    first, *body = grid.head(SAMPLED_BODY).to_numpy(object).tolist()
    body = [cells for cells in body if cells != first or not _words_over_numbers(grid, options)]
    recurring = {
        tidy(cell): any(cell == cells[place] for cells in body)
        for place, cell in enumerate(first)
        if cell
    }
    label = options.label or ""
    if label in recurring and not recurring[label] and not looks_like_a_value(label):
        return False
    given = [tidy(cell) for cell in first if cell]
    values = sum(recurring[cell] or _is_a_value(cell, options) for cell in given)
    if strictly or not values:
        return bool(values)
    return values >= len(given) - 1 or not _words_over_numbers(grid, options)


def _words_over_numbers(grid: pd.DataFrame, options: Options) -> bool:
    """Whether a column of numbers has a word in the first row."""
    for name, *cells in grid.head(SAMPLED_LINES).to_numpy(object).T:
        if name and not _is_a_value(name, options):
            known = [cell for cell in cells if cell and cell not in options.missing]
            if 2 * sum(map(looks_like_a_value, known)) > len(known):
                return True
    return False


def _is_a_value(cell: str, options: Options) -> bool:
    return looks_like_a_value(cell) or cell in options.missing


def _refuse_repeated_header(path: Path, grid: pd.DataFrame) -> None:
    """In a column of words, nothing else would show it."""
    alike = grid.iloc[1:]
    for place, name in enumerate(grid.iloc[0]):
        if (alike := alike[alike.iloc[:, place] == name]).empty:
            return
    raise DataError(
        f"{path}, row {alike.index[0]}: the header is repeated there. Delete that row, or set "
        "dataset.header=false if the first row holds values."
    )


def _is_an_index(column: "pd.Series[str]") -> bool:
    """Row numbers or row names, as pandas and R write them."""
    whole = column.str.fullmatch("[0-9]+").all()
    named = not any(map(looks_like_a_value, column.head(SAMPLED_LINES)))
    return bool(column.is_unique and (column != "").all() and (whole or named))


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
