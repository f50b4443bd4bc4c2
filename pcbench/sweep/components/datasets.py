"""The `dataset` group."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from pcbench.data import sources
from pcbench.data.dataset import Dataset
from pcbench.data.files import DataFolders
from pcbench.sweep.components.base import DatasetSettings, Trait

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Twenty(DatasetSettings):
    provides: ClassVar = frozenset({Trait.BINARY})

    url: str
    sha256: dict[Literal["train", "valid", "test"], Sha256] = Field(min_length=3)

    def load(self, folders: DataFolders) -> Dataset:
        checksums = {str(split): value for split, value in self.sha256.items()}
        return sources.load_twenty(self.name, self.url, checksums, folders)


class RandomlySplit(DatasetSettings):
    provides: ClassVar = frozenset({Trait.CONTINUOUS, Trait.LABELS})

    split_seed: int = Field(ge=0, lt=2**32)


class Tabular(RandomlySplit):
    url: str
    sha256: Sha256

    def load(self, folders: DataFolders) -> Dataset:
        return sources.load_tabular(self.name, self.url, self.sha256, folders, self.split_seed)


class Wdbc(RandomlySplit):
    def load(self, folders: DataFolders) -> Dataset:
        return sources.load_wdbc(self.split_seed)


class Digits(RandomlySplit):
    provides: ClassVar = frozenset({Trait.CONTINUOUS, Trait.LABELS, Trait.IMAGES})

    def load(self, folders: DataFolders) -> Dataset:
        return sources.load_digits(self.split_seed, binary=Trait.BINARY in self.provides)


class BinaryDigits(Digits):
    provides: ClassVar = frozenset({Trait.BINARY, Trait.LABELS, Trait.IMAGES})


class BinaryMnist(RandomlySplit):
    provides: ClassVar = frozenset({Trait.BINARY, Trait.LABELS, Trait.IMAGES})

    url: str
    sha256: dict[str, Sha256]  # of each file's uncompressed content

    def load(self, folders: DataFolders) -> Dataset:
        return sources.load_binary_mnist(self.url, self.sha256, folders, self.split_seed)
