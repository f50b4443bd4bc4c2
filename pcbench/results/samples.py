"""Read the samples file that a record names."""

import zlib
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from pcbench.errors import StoredFileError

_DAMAGE = (BadZipFile, EOFError, ValueError, zlib.error, TokenError, NotImplementedError)


def read_samples(path: Path, *names: str) -> dict[str, NDArray[Any]]:
    """Those of these arrays that the file has; without names, all."""
    with path.open("rb") as file:
        try:
            arrays = np.load(file)
            return {name: arrays[name] for name in names or arrays if name in arrays}
        except (*_DAMAGE, OSError) as error:
            raise StoredFileError(damaged(path)) from error


def is_damaged(path: Path) -> bool:
    try:
        return path.exists() and not read_samples(path)
    except StoredFileError:
        return True


def damaged(path: Path) -> str:
    return f"{path.resolve()} is damaged, and is left out. Rerun its sweep to write it again."
