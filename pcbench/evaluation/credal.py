"""Classifiers whose weights are in doubt, rather than their rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray

from pcbench.circuits.circuit import Circuit
from pcbench.evaluation.distances import DEFAULT_SAMPLES
from pcbench.evaluation.outcome import Outcome, Samples
from pcbench.evaluation.pipeline import Indices, Protocol, Stage
from pcbench.evaluation.sampling import stratified_sample
from pcbench.evaluation.scores import logits_of
from pcbench.proofs.credal import contamination

BATCH = 256
SHARES = (0.001, 0.01, 0.1)


@dataclass
class Contaminations(Protocol):
    """Wrong predictions are measured too: a small share is a sign of one."""

    @cached_property
    def predicted(self) -> NDArray[np.int64]:
        return logits_of(self.model, self.data.test.x).argmax(1).numpy()

    def rows(self) -> Indices:
        return stratified_sample(self.labels, self.samples or DEFAULT_SAMPLES, self.bench.seed)

    def stages(self) -> Mapping[str, Stage]:
        def measure(rows: Indices, _: torch.Generator) -> Samples:
            y = torch.from_numpy(self.predicted[rows]).to(self.model.device)
            shares = contamination(cast(Circuit, self.model), self.x(rows), y)
            return {"contamination": shares.cpu().numpy()}

        return {"credal": Stage(BATCH, measure)}

    def score(self, rows: Indices, found: Mapping[str, Samples]) -> Outcome:
        shares, predicted = found["credal"]["contamination"], self.predicted[rows]
        right = predicted == self.labels[rows]
        metrics = {
            "attack/clean_accuracy": float(right.mean()),
            "credal/median": float(np.median(shares)),
            **{
                f"credal/accuracy_at_{own:g}": float((right & (shares >= own)).mean())
                for own in SHARES
            },
        }
        samples = {"contamination": shares, "predicted": predicted}
        return Outcome(metrics, samples | {"x_adv": self.data.test.x[rows]})
