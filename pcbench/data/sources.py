"""The benchmark datasets."""

import csv
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from pcbench.data.dataset import Dataset, Split, binary_dataset, labelled_dataset
from pcbench.data.files import DataFolders, read_published, read_published_bytes
from pcbench.data.preprocessing import Preprocessing

DIGITS_RANGE = (0, 16)


def load_twenty(name: str, url: str, sha256: Mapping[str, str], folders: DataFolders) -> Dataset:
    """One of the Twenty Datasets, in its published split. `url` is the folder of its files."""
    splits = []
    for split in ("train", "valid", "test"):
        file = f"{name}.{split}.data"
        text = read_published(f"twenty/{name}/{file}", f"{url}/{file}", sha256[split], folders)
        splits.append(Split(np.loadtxt(text.splitlines(), np.float32, delimiter=",", ndmin=2)))
    return binary_dataset(*splits)


def load_tabular(
    name: str, url: str, sha256: str, folders: DataFolders, split_seed: int
) -> Dataset:
    """One of the thesis's OpenML tables: a header, numeric features, and the label last."""
    text = read_published(f"tabular/{name}.csv", f"{url}/{name}.csv", sha256, folders)
    _, *rows = csv.reader(text.splitlines())
    raw = np.array([row[:-1] for row in rows], dtype=np.float64)
    labels = [row[-1].strip("'") for row in rows]  # gesture quotes its labels
    return labelled_dataset(raw, labels, split_seed, Preprocessing.per_feature)


def load_wdbc(split_seed: int) -> Dataset:
    from sklearn.datasets import load_breast_cancer  # scikit-learn takes a second to import

    bunch = load_breast_cancer()
    labels = bunch.target_names[bunch.target]
    return labelled_dataset(bunch.data, labels, split_seed, Preprocessing.per_feature)


def load_digits(split_seed: int, binary: bool) -> Dataset:
    """8×8 digits; the binary version sets the pixels in the upper half of the range."""
    from sklearn import datasets

    raw, labels = datasets.load_digits(return_X_y=True)
    if binary:
        bits = (raw >= DIGITS_RANGE[1] / 2).astype(np.float64)
        unchanged = Preprocessing.identity(bits.shape[1])
        data = labelled_dataset(bits, labels, split_seed, lambda _: unchanged, (0, 1), binary=True)
    else:
        data = labelled_dataset(raw, labels, split_seed, Preprocessing.overall, DIGITS_RANGE)
    return replace(data, image_shape=(8, 8))


def load_binary_mnist(
    url: str, sha256: Mapping[str, str], folders: DataFolders, split_seed: int
) -> Dataset:
    """MNIST with the pixels from 128 up set. A tenth of the training images validate."""

    def read(file: str, header: int) -> NDArray[np.uint8]:
        content = read_published_bytes(f"mnist/{file}", f"{url}/{file}.gz", sha256[file], folders)
        return np.frombuffer(content, np.uint8, offset=header)

    def split(prefix: str) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        labels = read(f"{prefix}-labels-idx1-ubyte", header=8)
        pixels = read(f"{prefix}-images-idx3-ubyte", header=16).reshape(len(labels), -1)
        return (pixels >= 128).astype(np.float32), labels.astype(np.int64)

    x, y = split("train")
    order = np.random.RandomState(split_seed).permutation(len(x))
    valid, train = (Split(x[rows], y[rows]) for rows in np.split(order, [len(x) // 10]))
    data = binary_dataset(train, valid, Split(*split("t10k")))
    return replace(data, class_names=tuple("0123456789"), image_shape=(28, 28))
