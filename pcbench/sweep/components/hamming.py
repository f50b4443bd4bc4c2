"""The `attack` group: attacks on the likelihood, within h bit flips."""

from __future__ import annotations

import time
from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt, PositiveInt

from pcbench.errors import InvalidCellError
from pcbench.sweep.components.base import ModelSettings, Outcome, Trait, TransferableAttack

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from pcbench.circuits.circuit import Circuit
    from pcbench.data.dataset import Dataset
    from pcbench.model import Model
    from pcbench.sweep.bench import Bench
    from pcbench.sweep.components.base import Samples

QUERY_PERCENTAGES = (20, 50, 80)
BATCH = 1024  # rows; an interrupted attack goes on from its last batch


class HammingAttack(TransferableAttack):
    """A search, and a task that is scored on the clean, attacked and transferred points."""

    needs: ClassVar = frozenset({Trait.BINARY, Trait.LIKELIHOOD})

    h: NonNegativeInt
    samples: PositiveInt | None

    @abstractmethod
    def search(self, model: Circuit, x: Tensor, stream: Generator) -> tuple[Tensor, Samples]:
        """The points found for one batch, and whatever else the search learned of each row."""

    def summary(self, learned: Samples) -> Outcome:
        return Outcome()

    def task(
        self, model: Circuit, data: Dataset, seed: int, name: str, samples: Samples, points: Tensor
    ) -> Outcome:
        """Score `points`, under the prefix `name`. By default the task is prediction."""
        from pcbench.circuits.circuit import Circuit
        from pcbench.sweep.tasks import prediction

        percentages = self.query_percentages() if isinstance(model, Circuit) else ()
        return prediction(model, points, percentages, seed, name)

    def query_percentages(self) -> tuple[int, ...]:
        return QUERY_PERCENTAGES

    def run(self, model: Model, data: Dataset, bench: Bench) -> Outcome:
        import torch

        from pcbench.sweep.measure import attacked_rows, log_likelihoods, sample_of
        from pcbench.sweep.scores import DETECTION, detection_auroc

        circuit, seed = cast("Circuit", model), bench.seed
        indices = sample_of(data.test, self.samples, seed)
        stream = torch.Generator().manual_seed(seed)

        def search(rows: NDArray[np.int64]) -> Samples:
            start = time.perf_counter()
            points, learned = self.search(circuit, circuit.as_rows(data.test.x[rows]), stream)
            seconds, state = np.array([time.perf_counter() - start]), stream.get_state().numpy()
            return {"x_adv": points.cpu().numpy(), "seconds": seconds, "stream": state, **learned}

        def move_on(part: Samples) -> None:
            stream.set_state(torch.from_numpy(part["stream"]))

        results = bench.in_batches(self.name, indices, BATCH, search, move_on)
        x, found = circuit.as_rows(data.test.x[indices]), circuit.as_rows(results["x_adv"])
        samples = attacked_rows(data.test, indices, results["x_adv"])
        samples |= {"clean": log_likelihoods(circuit, x), "found": log_likelihoods(circuit, found)}
        metrics = {
            "attack/seconds": float(results["seconds"].sum()),
            "attack/samples": len(indices),
            "attack/clean_ll": float(samples["clean"].mean()),
            "attacked/ll": float(samples["found"].mean()),
            f"{DETECTION}_least_likely": detection_auroc(circuit(x).cpu(), circuit(found).cpu()),
        }
        clean = self.task(circuit, data, seed, "clean", samples, x)
        attacked = self.task(circuit, data, seed, "attacked", samples, found)
        return Outcome(metrics, samples) | clean | attacked | self.summary(results)

    def transfer(self, model: Model, data: Dataset, seed: int, samples: Samples) -> Outcome:
        from pcbench.sweep.measure import log_likelihoods

        circuit = cast("Circuit", model)
        points = circuit.as_rows(samples["x_adv"])
        metrics = {"transfer/ll": float(log_likelihoods(circuit, points).mean())}
        task = self.task(circuit, data, seed, "transfer", samples, points)
        return Outcome(metrics, {"x_transfer": samples["x_adv"]}) | task


class GreedyOnLikelihood(HammingAttack):
    def search(self, model: Circuit, x: Tensor, stream: Generator) -> tuple[Tensor, Samples]:
        from pcbench.attacks.hamming import greedy

        return greedy(model, x, self.h), {}


class Greedy(GreedyOnLikelihood):
    """On a classifier, a second search aims at the class."""

    def run(self, model: Model, data: Dataset, bench: Bench) -> Outcome:
        from pcbench.sweep.tasks import classification

        outcome = super().run(model, data, bench)
        if data.test.y is None:
            return outcome
        rows = outcome.samples["indices"]
        return outcome | classification(cast("Circuit", model), data.test, rows, self.h, bench)


class Random(HammingAttack):
    neighbours: PositiveInt

    def search(self, model: Circuit, x: Tensor, stream: Generator) -> tuple[Tensor, Samples]:
        from pcbench.attacks.hamming import worst_random_neighbour

        return worst_random_neighbour(model, x, self.h, self.neighbours, stream), {}


class WorstCase(HammingAttack):
    needs: ClassVar = HammingAttack.needs | {Trait.CIRCUIT}

    steps: PositiveInt
    branchings: int = Field(ge=0, le=1000)

    def check(self, model: ModelSettings, data: Dataset) -> None:
        if Trait.EXACT_SEARCH in model.offers() and not data.complete:
            raise InvalidCellError(
                "The exact search of clt and cnet needs rows without missing values. "
                "Choose attack=greedy, or a model such as hclt."
            )

    def query_percentages(self) -> tuple[int, ...]:
        return ()

    def search(self, model: Circuit, x: Tensor, stream: Generator) -> tuple[Tensor, Samples]:
        from pcbench.attacks.worst_case import worst_case
        from pcbench.sweep.measure import finite

        worst = worst_case(model, x, self.h, self.steps, self.branchings)
        return worst.x, {"found": finite(worst.found).numpy(), "bound": finite(worst.bound).numpy()}

    def summary(self, learned: Samples) -> Outcome:
        from pcbench.attacks.certificate import CLOSED_GAP

        found, bound = learned["found"], learned["bound"]
        metrics = {
            "attacked/ll": float(found.mean()),  # in float64, so never below the bound
            "certified/ll": float(bound.mean()),
            "certified/gap": float((found - bound).mean()),
            "certified/closed": float((found - bound <= CLOSED_GAP).mean()),
        }
        return Outcome(metrics, {"found": found, "bound": bound})


class Evidence(HammingAttack):
    needs: ClassVar = HammingAttack.needs | {Trait.CIRCUIT}

    query: int = Field(gt=0, lt=100)

    def query_percentages(self) -> tuple[int, ...]:
        return (self.query,)

    def search(self, model: Circuit, x: Tensor, stream: Generator) -> tuple[Tensor, Samples]:
        from pcbench.attacks.hamming import greedy_on_evidence
        from pcbench.sweep.tasks import query_mask

        query = query_mask(model.variables, self.query, stream.initial_seed()).to(x.device)
        return greedy_on_evidence(model, x, self.h, query), {}


class Completion(GreedyOnLikelihood):
    needs: ClassVar = HammingAttack.needs | {Trait.IMAGES, Trait.CIRCUIT, Trait.COMPLETE}

    def task(
        self, model: Circuit, data: Dataset, seed: int, name: str, samples: Samples, points: Tensor
    ) -> Outcome:
        from pcbench.sweep.tasks import completion

        assert data.image_shape is not None
        return completion(model, model.as_rows(samples["x"]), points, data.image_shape, name)
