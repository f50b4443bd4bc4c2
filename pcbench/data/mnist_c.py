"""The official MNIST-C archive."""

from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pcbench.data.files import DataFolders, obtain, read_checked
from pcbench.errors import DataError

ARCHIVE = "mnist_c.zip"


@cache
def find_archive(url: str, sha256: str, folders: DataFolders) -> Path:
    try:
        path = obtain(ARCHIVE, f"{url}/{ARCHIVE}", sha256, folders)
    except DataError as error:
        raise DataError(f"{error} Or make the corruptions: attack.source=generated.") from error
    read_checked(path, sha256, f"{url}/{ARCHIVE}")
    return path


def official_images(archive: Path, name: str, labels: NDArray[np.int64]) -> NDArray[np.uint8]:
    """One corruption's test images, (n, 784), once their order has proved to be MNIST's."""
    with np.load(archive) as arrays:
        if not np.array_equal(arrays[f"mnist_c/{name}/test_labels"], labels):
            raise DataError(f"The labels of {name} in {archive} are not the test split's.")
        return np.asarray(arrays[f"mnist_c/{name}/test_images"]).reshape(len(labels), -1)
