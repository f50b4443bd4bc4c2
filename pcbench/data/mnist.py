"""MNIST and Fashion-MNIST: four IDX files each, found in a folder or fetched by torchvision."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from pcbench.data.dataset import Dataset, Split, binary_dataset
from pcbench.data.files import DataFolders, find_file, read_checked
from pcbench.data.preprocessing import Preprocessing
from pcbench.errors import DataError

SHAPE = (28, 28)
WHITE = 255
DEBIAN_DATASETS = Path("/usr/share/datasets")
# Ours first; then torchvision's and Debian's.
SUBFOLDERS = {
    "mnist": ("mnist", "MNIST/raw"),
    "fashion_mnist": ("fashion_mnist", "FashionMNIST/raw", "fashion-mnist"),
}
CLASS_NAMES = {
    "mnist": tuple("0123456789"),
    "fashion_mnist": (
        *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
        *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
    ),
}

Images = tuple[NDArray[np.uint8], NDArray[np.int64]]  # pixels (n, 784) and labels


@dataclass(frozen=True)
class IdxSource:
    collection: str  # a key of SUBFOLDERS
    url: str
    sha256: Mapping[str, str]  # of each file's uncompressed content
    folder: Path | None  # if given, the only place to look


def load_grey(
    source: IdxSource, folders: DataFolders, split_seed: int, train_rows: int | None = None
) -> Dataset:
    images = _splits(source, folders, split_seed, train_rows)
    preprocessing = Preprocessing.overall(images[0][0])
    levels = np.outer(np.arange(WHITE + 1), np.ones(preprocessing.raw_features))
    scaled = preprocessing.transform(levels)
    train, valid, test = (Split(scaled[:, 0][pixels], labels) for pixels, labels in images)
    names = CLASS_NAMES[source.collection]
    return Dataset(train, valid, test, preprocessing, scaled[[0, WHITE]], False, names, SHAPE)


def load_binary(
    source: IdxSource, folders: DataFolders, split_seed: int, train_rows: int | None = None
) -> Dataset:
    """The pixels from 128 up are set."""
    images = _splits(source, folders, split_seed, train_rows)
    data = binary_dataset(*(Split((x >= 128).astype(np.float32), y) for x, y in images))
    return replace(data, class_names=CLASS_NAMES[source.collection], image_shape=SHAPE)


def to_pixels(x: NDArray[np.float32], bounds: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Scaled rows as images (n, 28, 28), whose black and white are the bounds."""
    black, white = bounds
    return np.asarray(np.rint((x - black) / ((white - black) / WHITE)), np.uint8).reshape(
        -1, *SHAPE
    )


def from_pixels(pixels: NDArray[np.uint8], bounds: NDArray[np.float32]) -> NDArray[np.float32]:
    black, white = bounds
    return np.asarray(black + (white - black) / WHITE * pixels.reshape(len(pixels), -1))


def _splits(
    source: IdxSource, folders: DataFolders, split_seed: int, train_rows: int | None
) -> list[Images]:
    """Training, validation and test images. A tenth of the published training split validates."""
    folder = _locate(source, folders) or _download(source, folders)

    def read(file: str, header: int) -> NDArray[np.uint8]:
        path = find_file(file, folder)
        assert path is not None
        content = read_checked(path, source.sha256[file], f"{source.url}/{file}.gz")
        return np.frombuffer(content, np.uint8, offset=header)

    def images(prefix: str) -> Images:
        labels = read(f"{prefix}-labels-idx1-ubyte", header=8)
        pixels = read(f"{prefix}-images-idx3-ubyte", header=16).reshape(len(labels), -1)
        return pixels, labels.astype(np.int64)

    x, y = images("train")
    valid, train = np.split(np.random.RandomState(split_seed).permutation(len(x)), [len(x) // 10])
    train = train[:train_rows]
    return [(x[train], y[train]), (x[valid], y[valid]), images("t10k")]


def _locate(source: IdxSource, folders: DataFolders) -> Path | None:
    if source.folder:
        if absent := [file for file in source.sha256 if not find_file(file, source.folder)]:
            raise DataError(f"dataset.folder={source.folder} has no {absent[0]}, plain or .gz.")
        return source.folder
    roots = (folders.data, folders.cache, DEBIAN_DATASETS)
    places = (root / name for root in roots for name in SUBFOLDERS[source.collection])
    return next((p for p in places if all(find_file(file, p) for file in source.sha256)), None)


def _download(source: IdxSource, folders: DataFolders) -> Path:
    from torchvision.datasets import MNIST  # loads torch

    # torchvision's MD5 sums cover the gzip headers, which differ between mirrors.
    resources = [(f"{file}.gz", None) for file in source.sha256]
    mirror = type("Mirror", (MNIST,), {"mirrors": [f"{source.url}/"], "resources": resources})
    target = folders.cache / source.collection
    target.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folders.cache) as draft:
        try:
            raw = Path(mirror(draft, download=True).raw_folder)
            for file, sha256 in source.sha256.items():
                read_checked(raw / file, sha256, source.url)
        except (RuntimeError, OSError, EOFError, HTTPException, DataError) as error:
            cause = "wrong checksum" if isinstance(error, DataError) else str(error).strip()
            raise DataError(
                f"{source.collection} is not in {folders.data}, and downloading it from "
                f"{source.url} failed ({cause.splitlines()[-1]}). Check the network, or set "
                "dataset.folder to a folder with its four IDX files."
            ) from error
        for file in source.sha256:
            (raw / f"{file}.gz").replace(target / f"{file}.gz")
    return target
