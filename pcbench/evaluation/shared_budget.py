"""The likelihood where a budget holds on average over the rows: points found, and a bound."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self, cast

import torch
from torch import Tensor

from pcbench.attacks.adversaries import ATTACK_STEPS, sharing
from pcbench.attacks.rules import Rules
from pcbench.circuits.circuit import Circuit
from pcbench.data.dataset import Dataset
from pcbench.errors import NumericalError
from pcbench.evaluation.bench import Bench
from pcbench.evaluation.flips import Flips
from pcbench.evaluation.outcome import Outcome, Samples
from pcbench.evaluation.pipeline import Indices, bounds_for
from pcbench.models.base import Model
from pcbench.proofs.wasserstein import least_mean

ROUNDING = 1e-4  # of float32, relative to a log-likelihood


@dataclass
class SharedBudgets(Flips):
    """The search keeps to the budget in each batch. The bound lets all the rows share it."""

    prove: Callable[[Tensor], float]

    @classmethod
    def of(
        cls,
        model: Model,
        data: Dataset,
        bench: Bench,
        samples: int | None,
        h: int,
        eps: float,
        norm: float | None,
        reach: int,
        steps: int,
    ) -> Self:
        adversary = sharing(h, norm, ATTACK_STEPS, reach)
        adversary.confine(data)
        if adversary.move:
            adversary.move.bounds = torch.from_numpy(data.bounds)
        adversary.to(model.device)
        rules, bounds = Rules.of(data, model.device), bounds_for(model, data)

        def search(own: Circuit, x: Tensor, *_: object) -> Tensor:
            return adversary.forward(own, x, eps, None)

        def prove(x: Tensor) -> float:
            return least_mean(cast(Circuit, model), x, rules, bounds, h, eps, norm or 2, steps)

        return cls(model, data, bench, samples, search, (), prove)

    def score(self, rows: Indices, found: Mapping[str, Samples]) -> Outcome:
        outcome, start = super().score(rows, found), time.perf_counter()
        bound, attacked = self.prove(self.x(rows)), outcome.metrics["attacked/ll"]
        if bound > attacked + ROUNDING * (1 + abs(bound)):
            raise NumericalError(
                "A bound on the likelihood contradicts the points that were found."
            )
        return outcome | Outcome(
            {
                "certified/ll": min(bound, attacked),
                "certified/gap": attacked - bound if bound < attacked else 0.0,
                "certified/seconds": time.perf_counter() - start,
            }
        )
