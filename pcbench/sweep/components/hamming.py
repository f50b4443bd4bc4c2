"""The `attack` group: attacks on the likelihood, within h bit flips."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field, NonNegativeInt, PositiveInt

from pcbench.errors import InvalidCellError
from pcbench.evaluation.bench import Bench
from pcbench.results.kinds import AttackKind
from pcbench.sweep.components.attacks import DeclaredAttack
from pcbench.sweep.components.base import ModelSettings, Outcome, Samples, Trait, TransferableAttack

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from pcbench.circuits.circuit import Circuit
    from pcbench.data.dataset import Dataset
    from pcbench.evaluation.flips import Flips
    from pcbench.models.base import Model
    from pcbench.proofs import worst_case

QUERY_PERCENTAGES = (20, 50, 80)


class HammingAttack(DeclaredAttack, TransferableAttack):
    needs: ClassVar = frozenset({Trait.BINARY, Trait.LIKELIHOOD})
    attack_kind: ClassVar = AttackKind("likelihood")

    h: NonNegativeInt

    @abstractmethod
    def search(self, model: Circuit, x: Tensor, stream: Generator) -> Tensor | worst_case.WorstCase:
        """The points found for one batch."""

    def queries(self) -> tuple[int, ...]:
        return QUERY_PERCENTAGES

    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Flips:
        from pcbench.evaluation.flips import Flips

        return Flips(model, data, bench, self.samples, self.search, self.queries())

    def transfer(self, model: Model, data: Dataset, seed: int, samples: Samples) -> Outcome:
        return self.protocol(model, data, Bench(seed)).transfer(samples)


class Greedy(HammingAttack):
    def search(self, model: Circuit, x: Tensor, stream: Generator) -> Tensor:
        from pcbench.attacks.hamming import greedy

        return greedy(model, x, self.h)

    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Flips:
        from pcbench.evaluation.flips import MisleadingFlips

        if data.test.y is None:
            return super().protocol(model, data, bench)
        arguments = self.samples, self.search, self.queries(), self.h
        return MisleadingFlips(model, data, bench, *arguments)


class Completion(Greedy):
    needs: ClassVar = HammingAttack.needs | {Trait.IMAGES, Trait.CIRCUIT, Trait.COMPLETE}
    attack_kind: ClassVar = AttackKind()

    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Flips:
        from pcbench.evaluation.flips import HalfImages

        return HalfImages(model, data, bench, self.samples, self.search, queries=())


class Random(HammingAttack):
    neighbours: PositiveInt

    def search(self, model: Circuit, x: Tensor, stream: Generator) -> Tensor:
        from pcbench.attacks.hamming import worst_random_neighbour

        return worst_random_neighbour(model, x, self.h, self.neighbours, stream)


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

    def queries(self) -> tuple[int, ...]:
        return ()

    def search(self, model: Circuit, x: Tensor, stream: Generator) -> worst_case.WorstCase:
        from pcbench.proofs import worst_case

        return worst_case.worst_case(model, x, self.h, self.steps, self.branchings)


class Evidence(HammingAttack):
    needs: ClassVar = HammingAttack.needs | {Trait.CIRCUIT}
    attack_kind: ClassVar = AttackKind()

    query: int = Field(gt=0, lt=100)

    def queries(self) -> tuple[int, ...]:
        return (self.query,)

    def search(self, model: Circuit, x: Tensor, stream: Generator) -> Tensor:
        from pcbench.attacks.hamming import greedy_on_evidence
        from pcbench.evaluation.sampling import query_mask

        query = query_mask(model.variables, self.query, stream.initial_seed())
        return greedy_on_evidence(model, x, self.h, x.new_tensor(query).bool())
