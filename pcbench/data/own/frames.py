"""Rows that are already in memory: a DataFrame, or an array."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pcbench.data.own.arrays import array_rows
from pcbench.data.own.cells import no_such_column, typed_rows
from pcbench.data.own.faults import Faults
from pcbench.data.own.options import Options, Rows, check_limits
from pcbench.data.words import tidy

Table = pd.DataFrame | NDArray[np.float64]


def rows_of(name: str, table: Table, options: Options, faults: Faults) -> Rows:
    """Without labels. Messages call it `name`, and count its rows from 0."""
    path, options = Path(name), options.model_copy(update={"label": None})
    names = column_names(table)
    if unknown := [own for own in options.ignore if own not in names]:
        raise no_such_column(path, "ignore", unknown[0], names)
    if isinstance(table, pd.DataFrame):
        check_limits(path, 8 * table.size, table.shape[1])
        rows = typed_rows(
            path, table.set_axis(names, axis=1).reset_index(drop=True), options, faults
        )
    else:
        rows = array_rows(path, table, None, options, faults)
    return replace(rows, numbers=np.arange(len(rows.x)), from_file=False)


def column_names(table: Any) -> list[str]:
    if all(isinstance(name, str) for name in getattr(table, "columns", [None])):
        return list(map(tidy, table.columns))
    return [f"column_{place + 1}" for place in range(np.prod(table.shape[1:]))]
