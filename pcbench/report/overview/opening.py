"""Open a cell's files, so that whatever is wrong with them costs a report only a note."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from pcbench.errors import StoredFileError, message_of
from pcbench.results.cells import CellResult
from pcbench.results.samples import read_samples

if TYPE_CHECKING:
    from pcbench.models.base import Model

NO_STORE = "The store's files are missing. Report on the folder beside its store."


def open_samples(cell: CellResult, *names: str) -> list[NDArray[Any]]:
    if cell.samples_path is None:
        raise StoredFileError(NO_STORE)
    arrays = read_samples(cell.samples_path, *names)
    if len(arrays) < len(names):
        raise StoredFileError("The samples lack each row's outcome. Rerun the sweep.")
    return list(arrays.values())


def open_model(cell: CellResult) -> Model:
    path = cell.folder / str(cell.record and cell.record.model_path)
    if not path.is_file():
        raise StoredFileError(NO_STORE)
    from pcbench.models.stored import load_model  # loads torch

    try:
        return load_model(path)
    except StoredFileError:
        raise
    except Exception as error:  # a user's class may have changed in any way since
        raise StoredFileError(f"{path.resolve()} does not load. {message_of(error)}") from error
