"""How to read a user's files, and what comes of reading one."""

import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path
from shlex import quote
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pcbench.errors import DataError

MAX_BYTES = 2 * 10**9  # of a file's content, once unpacked
MAX_FEATURES = 20_000
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
HYDRAS_WORDS = ("null", "true", "false", "nan", "inf")

Delimiter = Literal["comma", "semicolon", "tab", "pipe", "space"]
Mark = Literal["point", "comma"]
Wild = Literal["missing", "keep"]


@dataclass(frozen=True)
class Options:
    """conf/dataset/table.yaml explains them."""

    path: str
    valid_path: str | None
    test_path: str | None
    label: str | None
    ignore: list[str]
    keep: list[str]
    binary: bool | None
    missing: list[str]
    wild: Wild | None
    keep_repeats: bool
    drop_unlabelled: bool
    drop_classes: list[str]
    fold_case: bool | None
    header: bool | None
    skip_rows: int
    delimiter: Delimiter | None
    quotes: bool | None
    decimal: Mark | None
    thousands: bool
    encoding: str
    sheet: str | None
    split_seed: int


@dataclass(frozen=True)
class Rows:
    path: Path
    x: NDArray[np.float64]  # (n, features), NaN where missing
    names: list[str]  # of the features
    numbers: NDArray[np.int64]  # of the rows, as their file counts them
    labels: NDArray[np.str_] | None
    image_shape: tuple[int, int] | None = None

    def only(self, rows: NDArray[np.int64 | np.bool_]) -> "Rows":
        labels = None if self.labels is None else self.labels[rows]
        return replace(self, x=self.x[rows], numbers=self.numbers[rows], labels=labels)


def check_limits(path: Path, size: int, features: int = 0) -> None:
    if size > MAX_BYTES:
        raise DataError(f"{path} holds {size / 1e9:.1f} GB; the limit is {MAX_BYTES / 1e9:g} GB.")
    if features > MAX_FEATURES:
        raise DataError(f"{path} has {features:,} columns; the limit is {MAX_FEATURES:,}.")


def tidy(name: str) -> str:
    """Names that look the same are the same."""
    return unicodedata.normalize("NFC", " ".join(name.split()))


def override(key: str, *values: str, listed: bool = False) -> str:
    """A setting as one would type it, with the quotes that the shell and Hydra need."""

    def word(value: str) -> str:
        plain = value.isascii() and value.isidentifier() and value.lower() not in HYDRAS_WORDS
        return value if plain else '"{}"'.format(value.replace('"', r"\""))

    words = ",".join(map(word, values))
    return quote(f"dataset.{key}=[{words}]" if listed else f"dataset.{key}={words}")
