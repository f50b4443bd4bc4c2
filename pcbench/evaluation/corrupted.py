"""Classifiers under corruptions, which know nothing of the model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from pcbench.data.dataset import Dataset
from pcbench.evaluation.bench import Bench
from pcbench.evaluation.outcome import Outcome, Samples
from pcbench.evaluation.pipeline import Indices, Protocol, Stage
from pcbench.evaluation.sampling import stratified_sample
from pcbench.evaluation.scores import (
    DETECTION,
    accuracy,
    classification_scores,
    detection_auroc,
    logits_of,
)
from pcbench.models.density import Density

EXAMPLES = 10  # rows whose corrupted versions are saved


@dataclass
class Corrupted(Protocol):
    names: Sequence[str]
    corrupt: Callable[[str, Dataset, Indices, Bench], NDArray[np.float32]]
    detectable: bool  # whether log p(x) compares with that of the clean rows

    def rows(self) -> Indices:
        return stratified_sample(self.labels, self.samples or len(self.labels), self.bench.seed)

    def stages(self) -> Mapping[str, Stage]:
        def alter(name: str, rows: Indices, _: torch.Generator) -> Samples:
            x = self.corrupt(name, self.data, rows, self.bench)
            return {"logits": logits_of(self.model, x).numpy(), "examples": x[:EXAMPLES].copy()}

        return {name: Stage(len(self.labels), partial(alter, name)) for name in self.names}

    def score(self, rows: Indices, found: Mapping[str, Samples]) -> Outcome:
        y, clean = torch.from_numpy(self.labels[rows]), logits_of(self.model, self.x(rows))
        metrics, scores = {"attack/clean_accuracy": accuracy(clean, y)}, []
        for name, arrays in found.items():
            logits = torch.from_numpy(arrays["logits"])
            scores.append(classification_scores("attacked", logits, y))
            if self.detectable and isinstance(self.model, Density):
                auroc = detection_auroc(clean, logits)
                metrics[f"{DETECTION}_{name}"] = scores[-1][DETECTION] = auroc
            left = metrics[f"corrupted/accuracy_{name}"] = accuracy(logits, y)
            if before := metrics["attack/clean_accuracy"]:
                metrics[f"corrupted/relative_accuracy_{name}"] = left / before
        correct = np.stack([own["logits"].argmax(1) == y.numpy() for own in found.values()])
        metrics |= {key: float(np.mean([own[key] for own in scores])) for key in scores[0]}
        samples: Samples = {
            "indices": np.tile(rows[:EXAMPLES], len(found)),
            "x_adv": np.concatenate([own["examples"] for own in found.values()]),
            "corruption": np.repeat(list(found), len(rows[:EXAMPLES])),
            "scored": rows,
            "correct": correct,
        }
        return Outcome(metrics | {"attacked/accuracy": float(correct.mean())}, samples)
