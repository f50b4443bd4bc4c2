"""The benchmark datasets."""

import csv
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pcbench.data.dataset import Dataset, Split, binary_dataset, labelled_dataset
from pcbench.data.files import DataFolders, read_published
from pcbench.data.preprocessing import Preprocessing
from pcbench.data.words import tidy

DIGITS_RANGE = (0, 16)
SYNTHETIC_CLASSES = 10
# Smaller sets are the first rows of this many. Drawn apart, each size would get other covariances.
SYNTHETIC_POOL = 30_000
# The generator multiplies matrices, whose last bits depend on the CPU. The data must not.
SYNTHETIC_DECIMALS = 4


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
    header, *rows = csv.reader(text.splitlines())
    raw = np.array([row[:-1] for row in rows], dtype=np.float64)
    labels = [row[-1].strip("'") for row in rows]  # gesture quotes its labels
    return _named(labelled_dataset(raw, labels, split_seed, Preprocessing.per_feature), header)


def load_wdbc(split_seed: int) -> Dataset:
    from sklearn.datasets import load_breast_cancer  # scikit-learn takes a second to import

    bunch = load_breast_cancer()
    labels = bunch.target_names[bunch.target]
    data = labelled_dataset(bunch.data, labels, split_seed, Preprocessing.per_feature)
    return _named(data, bunch.feature_names.tolist())


def _named(data: Dataset, header: list[str]) -> Dataset:
    names = tuple(tidy(header[place]) for place in data.preprocessing.columns)
    return replace(data, preprocessing=replace(data.preprocessing, names=names))


def load_digits(
    split_seed: int, binary: bool, side: int = 8, train_rows: int | None = None
) -> Dataset:
    """8×8 digits, enlarged to `side`. The binary ones have their darker pixels set."""
    from sklearn import datasets

    raw, labels = datasets.load_digits(return_X_y=True)
    nearest = np.arange(side) * 8 // side
    raw = raw.reshape(-1, 8, 8)[:, nearest[:, None], nearest].reshape(len(raw), -1)
    if binary:
        bits = (raw >= DIGITS_RANGE[1] / 2).astype(np.float64)
        unchanged = Preprocessing.identity(bits.shape[1])
        data = labelled_dataset(bits, labels, split_seed, lambda _: unchanged, (0, 1), binary=True)
    else:
        data = labelled_dataset(raw, labels, split_seed, Preprocessing.overall, DIGITS_RANGE)
    assert data.train.y is not None
    train = Split(data.train.x[:train_rows], data.train.y[:train_rows])
    return replace(data, train=train, image_shape=(side, side))


def load_synthetic(
    rows: int, features: int, informative: int, redundant: int, seed: int, split_seed: int
) -> Dataset:
    """The thesis's Table 4.2: ten classes, each a Gaussian at a corner of a hypercube of side 4."""
    from sklearn.datasets import make_classification

    raw, labels = make_classification(
        max(rows, SYNTHETIC_POOL),
        features,
        n_informative=informative,
        n_redundant=redundant,
        n_classes=SYNTHETIC_CLASSES,
        n_clusters_per_class=1,
        class_sep=2.0,
        flip_y=0.01,
        random_state=seed,
    )
    raw = raw[:rows].round(SYNTHETIC_DECIMALS)
    return labelled_dataset(raw, labels[:rows], split_seed, Preprocessing.per_feature)
