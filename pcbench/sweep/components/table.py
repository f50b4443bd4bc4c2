"""The `dataset` group: a user's own files."""

import codecs
from typing import Annotated, Any, ClassVar

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeInt

from pcbench.data.dataset import Dataset
from pcbench.data.files import DataFolders
from pcbench.data.own.options import Delimiter, Mark, Options, Wild, tidy
from pcbench.errors import ConfigError
from pcbench.sweep.components.base import DatasetSettings, Trait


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


class Table(DatasetSettings):
    # All that a file could have. Cells are checked again once it has been read.
    provides: ClassVar = frozenset({Trait.LABELS, Trait.BINARY, Trait.CONTINUOUS, Trait.IMAGES})

    path: Annotated[Text, BeforeValidator(_given)]
    label: Name | None
    valid_path: Text | None
    test_path: Text | None
    split_seed: int = Field(ge=0, lt=2**32)
    ignore: Names
    keep: Names
    binary: bool | None
    missing: Names
    wild: Wild | None
    keep_repeats: bool
    drop_unlabelled: bool
    drop_classes: Names
    fold_case: bool | None
    header: bool | None
    skip_rows: NonNegativeInt
    delimiter: Delimiter | None
    quotes: bool | None
    decimal: Mark | None
    thousands: bool
    encoding: Annotated[Text, AfterValidator(_known)]
    sheet: Text | None

    def advice(self, lacking: Trait) -> str:
        return {
            Trait.LABELS: "Set dataset.label.",
            Trait.BINARY: "Not all of its features are 0 or 1.",
            Trait.CONTINUOUS: "dataset.binary=false would treat its bits as continuous.",
            Trait.IMAGES: "Images come in an .npz file.",
        }.get(lacking, lacking.advice)

    def load(self, folders: DataFolders) -> Dataset:
        from pcbench.data.own.splits import load_own  # pandas is slow to import

        return load_own(Options(**self.model_dump(exclude={"target", "name"})))
