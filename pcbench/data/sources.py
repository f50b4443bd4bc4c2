"""The benchmark datasets."""

import csv
from collections.abc import Mapping

import numpy as np

from pcbench.data.dataset import Dataset, Split, labelled_dataset
from pcbench.data.files import DataFolders, read_published
from pcbench.data.preprocessing import Preprocessing

DIGITS_RANGE = (0, 16)


def load_twenty(name: str, url: str, sha256: Mapping[str, str], folders: DataFolders) -> Dataset:
    """One of the Twenty Datasets, in its published split. `url` is the folder of its files."""
    splits = []
    for split in ("train", "valid", "test"):
        file = f"{name}.{split}.data"
        text = read_published(f"twenty/{name}/{file}", f"{url}/{file}", sha256[split], folders)
        splits.append(Split(np.loadtxt(text.splitlines(), np.float32, delimiter=",", ndmin=2)))
    train, valid, test = splits
    variables = train.x.shape[1]
    bounds = np.outer([0, 1], np.ones(variables)).astype(np.float32)
    return Dataset(train, valid, test, Preprocessing.identity(variables), bounds, binary=True)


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
    if not binary:
        return labelled_dataset(raw, labels, split_seed, Preprocessing.overall, DIGITS_RANGE)
    bits = (raw >= DIGITS_RANGE[1] / 2).astype(np.float64)
    unchanged = Preprocessing.identity(bits.shape[1])
    return labelled_dataset(bits, labels, split_seed, lambda _: unchanged, (0, 1), binary=True)
