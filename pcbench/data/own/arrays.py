"""Read an .npz file: `x` and `y`, or `x_train`, `y_train`, `x_test` and so on."""

from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pcbench.data.own.cells import class_labels
from pcbench.data.own.files import unpacked_size
from pcbench.data.own.options import Options, Rows, check_limits, override
from pcbench.errors import DataError

ENDINGS = {"": "train", "_train": "train", "_valid": "valid", "_val": "valid", "_test": "test"}


def read_arrays(path: Path, options: Options) -> dict[str, Rows]:
    """By split. A lone `x` counts as training rows."""
    check_limits(path, unpacked_size(path))
    with np.load(path) as archive:
        keys = {key.lower(): key for key in archive.files if key not in options.ignore}
        splits: dict[str, Rows] = {}
        for ending, split in ENDINGS.items():
            if f"x{ending}" not in keys or split in splits:
                continue
            label = f"{options.label or 'y'}{ending}"
            if options.label and label.lower() not in keys:
                raise DataError(f"{path} has no array {label!r}, only {', '.join(archive.files)}.")
            y = archive[keys.pop(label.lower())] if label.lower() in keys else None
            splits[split] = _rows(path, archive[keys.pop(f"x{ending}")], y, options)
        if "train" not in splits:
            raise DataError(
                f"{path} needs an array x or x_train. It has: {', '.join(archive.files)}."
            )
    if keys:
        ignore = override("ignore", *options.ignore, *keys.values(), listed=True)
        raise DataError(
            f"{path} also holds {', '.join(keys.values())}. Set dataset.label if one has the "
            f"classes, or else {ignore}."
        )
    return splits


def _rows(
    path: Path, x: NDArray[np.generic], y: NDArray[np.generic] | None, options: Options
) -> Rows:
    if x.ndim == 4 and 1 in (x.shape[1], x.shape[3]):
        x = x.squeeze(3 if x.shape[3] == 1 else 1)
    if x.ndim not in (2, 3) or x.dtype.kind not in "biuf" or not x.size:
        raise DataError(
            f"{path}: x must hold numbers, as (rows, features) or as grey images (rows, height, "
            f"width). It is {x.dtype} of shape {x.shape}."
        )
    check_limits(path, 8 * x.size, x[0].size)
    shape = (x.shape[1], x.shape[2]) if x.ndim == 3 else None
    values, labels = x.reshape(len(x), -1).astype(np.float64), None
    if y is not None:
        if y.shape not in ((len(x),), (len(x), 1)):
            raise DataError(f"{path}: {len(x)} rows need one label each, not the shape {y.shape}.")
        column = pd.Series(y.astype(str).ravel() if y.dtype.kind == "S" else y.ravel())
        labels = class_labels(path, column.set_axis(column.index + 1), options)
        values, labels = values[labels != ""], labels[labels != ""]
    names = [f"column_{place + 1}" for place in range(values.shape[1])]
    return Rows(path, values, names, labels, shape)
