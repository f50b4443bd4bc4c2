"""The `attack` group: corruptions, which know nothing of the model."""

from __future__ import annotations

import time
from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt

from pcbench.data import mnist, mnist_c
from pcbench.errors import InvalidCellError
from pcbench.sweep.components.base import AttackSettings, Outcome, Trait
from pcbench.sweep.components.datasets import Sha256

if TYPE_CHECKING:
    from pcbench.data.dataset import Dataset
    from pcbench.data.files import DataFolders
    from pcbench.model import Model
    from pcbench.sweep.bench import Bench
    from pcbench.sweep.components.base import Samples

EXAMPLES = 10  # rows whose corrupted versions are saved

Values = NDArray[np.float32]


class Corruption(AttackSettings):
    needs: ClassVar = frozenset({Trait.LABELS, Trait.CLASSES, Trait.CONTINUOUS})

    samples: PositiveInt | None

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def corrupt(self, name: str, data: Dataset, rows: NDArray[np.int64], bench: Bench) -> Values:
        """These test rows under one corruption."""

    def run(self, model: Model, data: Dataset, bench: Bench) -> Outcome:
        from tqdm import tqdm

        from pcbench.attacks.norm_bounded import stratified_sample
        from pcbench.sweep.measure import attacked_rows, predictions

        labels = data.test.y
        assert labels is not None
        rows = stratified_sample(labels, self.samples or len(labels), bench.seed)
        clean = float((predictions(model, data.test.x[rows]) == labels[rows]).mean())

        def score(name: str) -> Samples:
            start = time.perf_counter()
            x = self.corrupt(name, data, rows, bench)
            right = predictions(model, x) == labels[rows]
            seconds = np.array(time.perf_counter() - start)
            return {"correct": right, "examples": x[:EXAMPLES].copy(), "seconds": seconds}

        correct, examples, metrics, seconds = {}, [], {}, 0.0
        for name in tqdm(self.names(), self.name, leave=False, disable=None):
            scored = bench.step(name, partial(score, name))
            correct[name] = scored["correct"]
            examples.append(scored["examples"])
            seconds += float(scored["seconds"])
            accuracy = metrics[f"corrupted/accuracy_{name}"] = float(correct[name].mean())
            if clean:
                metrics[f"corrupted/relative_accuracy_{name}"] = accuracy / clean
        metrics |= {
            "attack/seconds": seconds,
            "attack/samples": len(rows),
            "attack/clean_accuracy": clean,
            "attacked/accuracy": float(np.mean(list(correct.values()))),
        }
        shown = rows[:EXAMPLES]
        samples = attacked_rows(data.test, np.tile(shown, len(correct)), np.concatenate(examples))
        samples |= {
            "corruption": np.repeat(list(correct), len(shown)),
            "scored": rows,
            "correct": np.stack(list(correct.values())),
        }
        return Outcome(metrics, samples)


class Noise(Corruption):
    sigmas: list[PositiveFloat] = Field(min_length=1)

    def names(self) -> list[str]:
        return [f"{sigma:g}" for sigma in sorted(set(self.sigmas))]

    def corrupt(self, name: str, data: Dataset, rows: NDArray[np.int64], bench: Bench) -> Values:
        x = data.test.x[rows]
        noise = np.random.default_rng(bench.seed).standard_normal(x.shape, np.float32)
        return x + np.float32(name) * noise


class MnistC(Corruption):
    needs: ClassVar = Corruption.needs | {Trait.IMAGES}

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

    def corrupt(self, name: str, data: Dataset, rows: NDArray[np.int64], bench: Bench) -> Values:
        from pcbench.attacks.corruptions import corrupt

        black, white = data.bounds
        level = (white - black) / mnist.WHITE
        if self.source == "official":
            assert data.test.y is not None
            archive = mnist_c.find_archive(self.url, self.sha256, bench.folders)
            pixels = mnist_c.official_images(archive, name, data.test.y)[rows]
        else:
            clean = np.rint((data.test.x[rows] - black) / level).astype(np.uint8)
            pixels = corrupt(name, clean.reshape(-1, *mnist.SHAPE), bench.seed)
        return np.asarray(black + level * pixels.reshape(len(rows), -1))
