"""The `attack` group: corruptions, which know nothing of the model."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

from pydantic import Field, PositiveFloat

from pcbench.attacks.noise import Values, with_gaps, with_noise
from pcbench.data import mnist, mnist_c
from pcbench.errors import InvalidCellError
from pcbench.results.kinds import AttackKind
from pcbench.sweep.components.attacks import DeclaredAttack
from pcbench.sweep.components.base import Trait
from pcbench.sweep.components.datasets import Sha256

if TYPE_CHECKING:
    from pcbench.data.dataset import Dataset
    from pcbench.data.files import DataFolders
    from pcbench.evaluation.bench import Bench
    from pcbench.evaluation.pipeline import Indices, Protocol
    from pcbench.models.base import Model


class Corruption(DeclaredAttack):
    needs: ClassVar = frozenset({Trait.LABELS, Trait.CLASSES, Trait.NUMBERS})
    detectable: ClassVar[bool] = True

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def corrupt(self, name: str, data: Dataset, rows: Indices, bench: Bench) -> Values:
        """These test rows under one corruption."""

    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Protocol:
        from pcbench.evaluation.corrupted import Corrupted

        arguments = self.samples, self.names(), self.corrupt, self.detectable
        return Corrupted(model, data, bench, *arguments)


class Noise(Corruption):
    attack_kind: ClassVar = AttackKind(level="σ of the noise")

    sigmas: list[PositiveFloat] = Field(min_length=1)

    def names(self) -> list[str]:
        return [f"{sigma:g}" for sigma in sorted(set(self.sigmas))]

    def corrupt(self, name: str, data: Dataset, rows: Indices, bench: Bench) -> Values:
        return with_noise(data.test.x[rows], float(name), bench.seed, data)


class Missing(Corruption):
    needs: ClassVar = frozenset({Trait.LABELS, Trait.CLASSES, Trait.MARGINALS})
    attack_kind: ClassVar = AttackKind(level="share missing")
    detectable: ClassVar = False

    shares: list[Annotated[float, Field(gt=0, le=1)]] = Field(min_length=1)

    def names(self) -> list[str]:
        return [f"{share:g}" for share in sorted(set(self.shares))]

    def corrupt(self, name: str, data: Dataset, rows: Indices, bench: Bench) -> Values:
        return with_gaps(data.test.x[rows], float(name), bench.seed, data)


class MnistC(Corruption):
    needs: ClassVar = Corruption.needs | {Trait.IMAGES, Trait.COMPLETE}
    under_threat: ClassVar = None

    source: Literal["official", "generated"]
    url: str
    sha256: Sha256

    def requirements(self) -> frozenset[Trait]:
        return self.needs | {Trait.MNIST} if self.source == "official" else self.needs

    def resolve(self, data: Dataset) -> Self:
        if data.image_shape != mnist.SHAPE:
            raise InvalidCellError("attack=mnist_c needs 28×28 images. Choose dataset=mnist.")
        return self

    def fetch(self, folders: DataFolders) -> None:
        if self.source == "official":
            mnist_c.find_archive(self.url, self.sha256, folders)

    def names(self) -> list[str]:
        from pcbench.attacks.corruptions import CORRUPTIONS

        return list(CORRUPTIONS)

    def corrupt(self, name: str, data: Dataset, rows: Indices, bench: Bench) -> Values:
        from pcbench.attacks.corruptions import corrupt

        if self.source == "official":
            assert data.test.y is not None
            archive = mnist_c.find_archive(self.url, self.sha256, bench.folders)
            pixels = mnist_c.official_images(archive, name, data.test.y)[rows]
        else:
            pixels = corrupt(name, mnist.to_pixels(data.test.x[rows], data.bounds), bench.seed)
        return mnist.from_pixels(pixels, data.bounds)
