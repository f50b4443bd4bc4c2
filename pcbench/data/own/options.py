"""How to read a user's files, and what comes of reading one."""

import codecs
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, NonNegativeInt

from pcbench.data.words import TRUTH, tidy, word_of
from pcbench.errors import ConfigError, DataError

if TYPE_CHECKING:
    import pandas as pd

MAX_BYTES = 2 * 10**9  # of a file's content, once unpacked
MAX_FEATURES = 20_000
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
HYDRAS_WORDS = ("null", "true", "false", "nan", "inf")


def _as_typed(value: Any) -> Any:
    """Hydra reads dataset.label=2024 as a number."""
    return str(value).lower() if isinstance(value, int | float) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _given(path: str | None) -> str:
    if not path:
        raise ConfigError("dataset=table needs a file: dataset.path=FILE.")
    return path


def _known(encoding: str) -> str:
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise ConfigError(f"dataset.encoding={encoding} is not one that Python knows.") from None
    return encoding


Text = Annotated[str, BeforeValidator(_as_typed)]
Name = Annotated[Text, AfterValidator(tidy)]
Names = Annotated[list[Name], BeforeValidator(_as_list)]


class Options(BaseModel):
    """conf/dataset/table.yaml explains them."""

    path: Annotated[Text, BeforeValidator(_given)]
    label: Name | None
    valid_path: Text | None
    test_path: Text | None
    split_seed: int = Field(ge=0, lt=2**32)
    ignore: Names
    keep: Names
    categorical: Names
    continuous: Names
    binary: bool | None
    missing: Names
    wild: Literal["missing", "keep"] | None
    keep_repeats: bool
    drop_unlabelled: bool
    drop_classes: Names
    fold_case: bool | None
    label_suffix: Text
    header: bool | None
    skip_rows: NonNegativeInt
    delimiter: Literal["comma", "semicolon", "tab", "pipe", "space"] | None
    quotes: bool | None
    decimal: Literal["point", "comma"] | None
    thousands: bool
    encoding: Annotated[Text, AfterValidator(_known)]
    sheet: Text | None


@dataclass(frozen=True)
class Rows:
    path: Path
    x: NDArray[np.float64]  # (n, features), NaN for a gap, and for a word that is no truth value
    names: list[str]  # of the features
    numbers: NDArray[np.int64]  # of the rows, as their file counts them
    labels: NDArray[np.str_] | None
    image_shape: tuple[int, int] | None = None
    text: "dict[str, pd.Categorical[str]]" = field(default_factory=dict)  # where words may occur
    nominal: frozenset[str] = frozenset()  # the columns that their file declares as categories
    decimal: str = "point"
    sparse: bool = False  # whether a column that the file does not mention holds zeros
    from_file: bool = True  # otherwise its labels are given apart, and no setting names them

    def only(self, rows: NDArray[np.int64 | np.bool_]) -> "Rows":
        labels = None if self.labels is None else self.labels[rows]
        text = {name: cells[rows] for name, cells in self.text.items()}
        return replace(self, x=self.x[rows], numbers=self.numbers[rows], labels=labels, text=text)

    def renamed(self, names: Sequence[str]) -> "Rows":
        new = dict(zip(self.names, names, strict=True))
        text = {new[name]: cells for name, cells in self.text.items()}
        nominal = frozenset(new[name] for name in self.nominal)
        return replace(self, names=list(names), text=text, nominal=nominal)

    def cells(self, place: int) -> "pd.Categorical[str]":
        """A column as text."""
        import pandas as pd  # slow to import, and settings are parsed without it

        if self.names[place] in self.text:
            return self.text[self.names[place]]
        numbers: pd.Categorical[Any] = pd.Categorical(self.x[:, place] + 0.0)
        return numbers.rename_categories(word_of)

    def filled(self, place: int) -> NDArray[np.bool_]:
        if self.names[place] in self.text:
            return np.asarray(self.cells(place).codes >= 0)
        return ~np.isnan(self.x[:, place])

    def worded(self, place: int) -> NDArray[np.bool_]:
        """Which of a column's cells hold a word, and not a number."""
        if self.names[place] not in self.text:
            return np.zeros(len(self.x), bool)
        cells = self.cells(place)
        truth = np.array([*(word.lower() in TRUTH for word in cells.categories), False])
        return np.asarray(truth[cells.codes] | (self.filled(place) & np.isnan(self.x[:, place])))


def check_limits(path: Path, size: int, features: int = 0) -> None:
    if size > MAX_BYTES:
        raise DataError(f"{path} holds {size / 1e9:.1f} GB; the limit is {MAX_BYTES / 1e9:g} GB.")
    if features > MAX_FEATURES:
        raise DataError(f"{path} has {features:,} columns; the limit is {MAX_FEATURES:,}.")


def override(key: str, *values: str, listed: bool = False) -> str:
    """A setting as one would type it, with the quotes that the shell and Hydra need."""

    def word(value: str) -> str:
        plain = value.isascii() and value.isidentifier() and value.lower() not in HYDRAS_WORDS
        return value if plain else '"{}"'.format(value.replace('"', r"\""))

    words = ",".join(map(word, values))
    return quote(f"dataset.{key}=[{words}]" if listed else f"dataset.{key}={words}")
