"""The `attack` group: attacks on the likelihood, within h bit flips."""

from __future__ import annotations

import time
from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, cast

from pydantic import Field, NonNegativeInt, PositiveInt

from pcbench.sweep.components.base import Outcome, Trait, TransferableAttack

if TYPE_CHECKING:
    from torch import Tensor

    from pcbench.circuits.circuit import Circuit
    from pcbench.data.dataset import Dataset
    from pcbench.model import Model
    from pcbench.sweep.bench import Bench
    from pcbench.sweep.components.base import Samples

QUERY_PERCENTAGES = (20, 50, 80)


class HammingAttack(TransferableAttack):
    """A search, and a task that is scored on the clean, attacked and transferred points."""

    needs: ClassVar = frozenset({Trait.BINARY, Trait.LIKELIHOOD})

    h: NonNegativeInt
    samples: PositiveInt | None

    @abstractmethod
    def search(self, model: Circuit, x: Tensor, seed: int) -> tuple[Tensor, Outcome]:
        """The points found, and whatever else the search learned."""

    def task(
        self, model: Circuit, data: Dataset, seed: int, name: str, samples: Samples, points: Tensor
    ) -> Outcome:
        """Score `points`, under the prefix `name`. By default the task is prediction."""
        from pcbench.sweep.tasks import prediction

        return prediction(model, points, self.query_percentages(), seed, name)

    def query_percentages(self) -> tuple[int, ...]:
        return QUERY_PERCENTAGES

    def run(self, model: Model, data: Dataset, bench: Bench) -> Outcome:
        from pcbench.sweep.measure import attacked_rows, mean_log_likelihood, sample_of

        circuit, seed = cast("Circuit", model), bench.seed
        indices = sample_of(data.test, self.samples, seed)
        x = circuit.as_rows(data.test.x[indices])
        start = time.perf_counter()
        found, extras = self.search(circuit, x, seed)
        samples = attacked_rows(data.test, indices, found.cpu().numpy())
        metrics = {
            "attack/seconds": time.perf_counter() - start,
            "attack/samples": len(indices),
            "attack/clean_ll": mean_log_likelihood(circuit, x),
            "attacked/ll": mean_log_likelihood(circuit, found),
        }
        clean = self.task(circuit, data, seed, "clean", samples, x)
        attacked = self.task(circuit, data, seed, "attacked", samples, found)
        return Outcome(metrics, samples) | clean | attacked | extras

    def transfer(self, model: Model, data: Dataset, seed: int, samples: Samples) -> Outcome:
        from pcbench.sweep.measure import mean_log_likelihood

        circuit = cast("Circuit", model)
        points = circuit.as_rows(samples["x_adv"])
        metrics = {"transfer/ll": mean_log_likelihood(circuit, points)}
        task = self.task(circuit, data, seed, "transfer", samples, points)
        return Outcome(metrics, {"x_transfer": samples["x_adv"]}) | task


class Greedy(HammingAttack):
    def search(self, model: Circuit, x: Tensor, seed: int) -> tuple[Tensor, Outcome]:
        from pcbench.attacks.hamming import greedy

        return greedy(model, x, self.h), Outcome()


class Random(HammingAttack):
    neighbours: PositiveInt

    def search(self, model: Circuit, x: Tensor, seed: int) -> tuple[Tensor, Outcome]:
        import torch

        from pcbench.attacks.hamming import worst_random_neighbour

        generator = torch.Generator().manual_seed(seed)
        return worst_random_neighbour(model, x, self.h, self.neighbours, generator), Outcome()


class WorstCase(HammingAttack):
    steps: PositiveInt
    branchings: int = Field(ge=0, le=1000)

    def query_percentages(self) -> tuple[int, ...]:
        return ()

    def search(self, model: Circuit, x: Tensor, seed: int) -> tuple[Tensor, Outcome]:
        from pcbench.attacks.certificate import CLOSED_GAP
        from pcbench.attacks.worst_case import worst_case
        from pcbench.sweep.measure import finite

        worst = worst_case(model, x, self.h, self.steps, self.branchings)
        found, bound = finite(worst.found).numpy(), finite(worst.bound).numpy()
        metrics = {
            "attacked/ll": float(found.mean()),  # in float64, so never below the bound
            "certified/ll": float(bound.mean()),
            "certified/gap": float((found - bound).mean()),
            "certified/closed": float((found - bound <= CLOSED_GAP).mean()),
        }
        return worst.x, Outcome(metrics, {"found": found, "bound": bound})


class Evidence(HammingAttack):
    query: int = Field(gt=0, lt=100)

    def query_percentages(self) -> tuple[int, ...]:
        return (self.query,)

    def search(self, model: Circuit, x: Tensor, seed: int) -> tuple[Tensor, Outcome]:
        from pcbench.attacks.hamming import greedy_on_evidence
        from pcbench.sweep.tasks import query_mask

        query = query_mask(model.variables, self.query, seed).to(x.device)
        return greedy_on_evidence(model, x, self.h, query), Outcome()


class Completion(Greedy):
    needs: ClassVar = Greedy.needs | {Trait.IMAGES}

    def task(
        self, model: Circuit, data: Dataset, seed: int, name: str, samples: Samples, points: Tensor
    ) -> Outcome:
        from pcbench.sweep.tasks import completion

        assert data.image_shape is not None
        return completion(model, model.as_rows(samples["x"]), points, data.image_shape, name)
