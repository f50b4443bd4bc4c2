"""The `dataset` group."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field, NonNegativeInt

from pcbench.data import mnist, sources
from pcbench.data.dataset import Dataset
from pcbench.data.files import DataFolders, published_path
from pcbench.errors import ConfigError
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


class MixedTable(RandomlySplit):
    # As for a user's table, cells are checked again once the columns' kinds are known.
    provides: ClassVar = frozenset({Trait.LABELS, Trait.BINARY, Trait.CONTINUOUS})

    url: str


class Adult(MixedTable):
    sha256: dict[Literal["train", "test"], Sha256] = Field(min_length=2)

    def load(self, folders: DataFolders) -> Dataset:
        from pcbench.data.mixed import load_adult  # pandas is slow to import

        def path(split: Literal["train", "test"]) -> Path:
            file = f"adult-{split}.csv"
            return published_path(
                f"mixed/{file}", f"{self.url}/{file}", self.sha256[split], folders
            )

        return load_adult(path("train"), path("test"), self.split_seed)


class CreditG(MixedTable):
    sha256: Sha256

    def load(self, folders: DataFolders) -> Dataset:
        from pcbench.data.mixed import load_credit_g

        path = published_path("mixed/credit-g.arff", self.url, self.sha256, folders)
        return load_credit_g(path, self.split_seed)


class Wdbc(RandomlySplit):
    def load(self, folders: DataFolders) -> Dataset:
        return sources.load_wdbc(self.split_seed)


class Digits(RandomlySplit):
    provides: ClassVar = frozenset({Trait.CONTINUOUS, Trait.LABELS, Trait.IMAGES})

    side: int = Field(ge=8, le=128)
    train_rows: int | None = Field(ge=10, le=1257)

    def load(self, folders: DataFolders) -> Dataset:
        binary = Trait.BINARY in self.provides
        return sources.load_digits(self.split_seed, binary, self.side, self.train_rows)


class BinaryDigits(Digits):
    provides: ClassVar = frozenset({Trait.BINARY, Trait.LABELS, Trait.IMAGES})


class Synthetic(RandomlySplit):
    rows: int = Field(ge=100, le=10_000_000)
    features: int = Field(le=1000)
    informative: int = Field(ge=4)  # ten classes need 2⁴ corners
    redundant: NonNegativeInt
    seed: int = Field(ge=0, lt=2**32)

    def load(self, folders: DataFolders) -> Dataset:
        if self.informative + self.redundant > self.features:
            raise ConfigError("dataset.informative plus .redundant exceeds dataset.features.")
        return sources.load_synthetic(
            self.rows, self.features, self.informative, self.redundant, self.seed, self.split_seed
        )


class FashionMnist(RandomlySplit):
    provides: ClassVar = frozenset({Trait.CONTINUOUS, Trait.LABELS, Trait.IMAGES})
    collection: ClassVar[str] = "fashion_mnist"

    train_rows: int | None = Field(ge=10, le=54_000)
    url: str
    sha256: dict[str, Sha256]  # of each file's uncompressed content
    folder: str | None = Field(exclude=True)  # where the files lie changes no result

    def source(self) -> mnist.IdxSource:
        folder = Path(self.folder).expanduser() if self.folder else None
        return mnist.IdxSource(self.collection, self.url, self.sha256, folder)

    def load(self, folders: DataFolders) -> Dataset:
        return mnist.load_grey(self.source(), folders, self.split_seed, self.train_rows)


class Mnist(FashionMnist):
    provides: ClassVar = FashionMnist.provides | {Trait.MNIST}
    collection: ClassVar = "mnist"


class BinaryMnist(Mnist):
    provides: ClassVar = frozenset({Trait.BINARY, Trait.LABELS, Trait.IMAGES})

    def load(self, folders: DataFolders) -> Dataset:
        return mnist.load_binary(self.source(), folders, self.split_seed, self.train_rows)
