"""Read an .npz file: `x` and `y`, or `x_train`, `y_train`, `x_test` and so on."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from pcbench.data.own.cells import no_such_column, typed_rows
from pcbench.data.own.faults import Faults
from pcbench.data.own.files import unpacked_size
from pcbench.data.own.options import Options, Rows, check_limits, override
from pcbench.errors import DataError

ENDINGS = {"": "train", "_train": "train", "_valid": "valid", "_val": "valid", "_test": "test"}


def read_arrays(path: Path, options: Options, faults: Faults) -> dict[str, Rows]:
    """By split. A lone `x` counts as training rows."""
    check_limits(path, unpacked_size(path))
    with np.load(path) as archive:
        names = archive.files
        keys = {key.lower(): key for key in names if key not in options.ignore}
        splits: dict[str, Rows] = {}
        for ending, split in ENDINGS.items():
            if f"x{ending}" not in keys or split in splits:
                continue
            label = f"{options.label or 'y'}{ending}"
            if options.label and label.lower() not in keys:
                raise DataError(f"{path} has no array {label!r}, only {', '.join(names)}.")
            y = _array(path, archive, keys.pop(label.lower())) if label.lower() in keys else None
            splits[split] = array_rows(
                path, _array(path, archive, keys.pop(f"x{ending}")), y, options, faults
            )
    if "train" not in splits:
        raise DataError(f"{path} needs an array x or x_train. It has: {', '.join(names)}.")
    if keys:
        ignore = override("ignore", *options.ignore, *keys.values(), listed=True)
        raise DataError(
            f"{path} also holds {', '.join(keys.values())}. Set dataset.label if one has the "
            f"classes, or else {ignore}."
        )
    for name in options.ignore:
        if name not in names and not name.startswith("column_"):
            raise no_such_column(path, "ignore", name, names)
    return splits


def _array(path: Path, archive: NpzFile, name: str) -> NDArray[np.generic]:
    try:
        return np.asarray(archive[name])
    except ValueError as error:
        raise DataError(
            f"{path}: {name} holds Python objects, which are not safe to load. Save text with "
            ".astype(str), and numbers with .astype(float)."
        ) from error


def array_rows(
    path: Path,
    x: NDArray[np.generic],
    y: NDArray[np.generic] | None,
    options: Options,
    faults: Faults,
) -> Rows:
    if x.ndim == 4 and 1 in (x.shape[1], x.shape[3]):
        x = x.squeeze(3 if x.shape[3] == 1 else 1)
    if x.ndim not in (2, 3) or x.dtype.kind not in "biuf" or not x.size:
        raise DataError(
            f"{path}: x must hold numbers, as (rows, features) or as grey images (rows, height, "
            f"width). It is {x.dtype} of shape {x.shape}."
        )
    check_limits(path, 8 * x.size, x[0].size)
    names = [f"column_{place + 1}" for place in range(x[0].size)]
    x = x.astype(np.uint8) if x.dtype.kind == "b" else x
    table = pd.DataFrame(x.reshape(len(x), -1), index=range(1, len(x) + 1), columns=names)
    if y is not None:
        if y.shape not in ((len(x),), (len(x), 1)):
            raise DataError(
                f"{path}: {len(x)} rows need one label each, not the shape {y.shape}. For one-hot "
                "labels, save y.argmax(1)."
            )
        table["y"] = y.astype(str).ravel() if y.dtype.kind == "S" else y.ravel()
    rows = typed_rows(
        path, table, options.model_copy(update={"label": None if y is None else "y"}), faults
    )
    whole_images = x.ndim == 3 and len(rows.names) == len(names)
    return replace(rows, image_shape=(x.shape[1], x.shape[2]) if whole_images else None)
