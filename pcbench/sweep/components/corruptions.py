"""The `attack` group: corruptions, which know nothing of the model."""

from __future__ import annotations

import time
from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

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
    detectable: ClassVar[bool] = True  # whether log p(x) compares with that of the clean rows

    samples: PositiveInt | None

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def corrupt(self, name: str, data: Dataset, rows: NDArray[np.int64], bench: Bench) -> Values:
        """These test rows under one corruption."""

    def run(self, model: Model, data: Dataset, bench: Bench) -> Outcome:
        import torch
        from tqdm import tqdm

        from pcbench.attacks.norm_bounded import stratified_sample
        from pcbench.density import Density
        from pcbench.sweep.measure import attacked_rows, finite
        from pcbench.sweep.scores import DETECTION, classification_scores, detection_auroc

        labels = data.test.y
        assert labels is not None
        rows = stratified_sample(labels, self.samples or len(labels), bench.seed)
        y, clean_logits = torch.from_numpy(labels[rows]), finite(model(data.test.x[rows]))
        clean = float((clean_logits.argmax(1) == y).double().mean())

        def score(name: str) -> Samples:
            start = time.perf_counter()
            x = self.corrupt(name, data, rows, bench)
            logits = finite(model(x)).numpy()
            seconds = np.array(time.perf_counter() - start)
            return {"logits": logits, "examples": x[:EXAMPLES].copy(), "seconds": seconds}

        correct, examples, scores, metrics, seconds = {}, [], [], {}, 0.0
        for name in tqdm(self.names(), self.name, leave=False, disable=None):
            scored = bench.step(name, partial(score, name))
            logits = torch.from_numpy(scored["logits"])
            correct[name] = (logits.argmax(1) == y).numpy()
            scores.append(classification_scores("attacked", logits, y))
            if self.detectable and isinstance(model, Density):
                auroc = detection_auroc(clean_logits, logits)
                metrics[f"{DETECTION}_{name}"] = scores[-1][DETECTION] = auroc
            examples.append(scored["examples"])
            seconds += float(scored["seconds"])
            accuracy = metrics[f"corrupted/accuracy_{name}"] = float(correct[name].mean())
            if clean:
                metrics[f"corrupted/relative_accuracy_{name}"] = accuracy / clean
        metrics |= {key: float(np.mean([own[key] for own in scores])) for key in scores[0]}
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


class Missing(Corruption):
    needs: ClassVar = frozenset({Trait.LABELS, Trait.CLASSES, Trait.MARGINALS})
    detectable: ClassVar = False

    shares: list[Annotated[float, Field(gt=0, le=1)]] = Field(min_length=1)

    def names(self) -> list[str]:
        return [f"{share:g}" for share in sorted(set(self.shares))]

    def corrupt(self, name: str, data: Dataset, rows: NDArray[np.int64], bench: Bench) -> Values:
        x = data.test.x[rows]
        hidden = np.random.default_rng(bench.seed).random(x.shape, np.float32) < float(name)
        return np.where(hidden, np.float32(np.nan), x)


class MnistC(Corruption):
    needs: ClassVar = Corruption.needs | {Trait.IMAGES, Trait.COMPLETE}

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
