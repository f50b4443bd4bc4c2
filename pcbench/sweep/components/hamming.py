"""The `attack` group: attacks on the likelihood, and its proven worst case."""

from __future__ import annotations

from abc import abstractmethod
from typing import TYPE_CHECKING, ClassVar, Self

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from pcbench.attacks.norms import NORMS, Norm
from pcbench.errors import InvalidCellError
from pcbench.evaluation.bench import Bench
from pcbench.results.kinds import AttackKind
from pcbench.sweep.components.attacks import DeclaredAttack
from pcbench.sweep.components.base import (
    IfUsed,
    ModelSettings,
    Outcome,
    Samples,
    Trait,
    TransferableAttack,
)

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from pcbench.circuits.circuit import Circuit
    from pcbench.data.dataset import Dataset
    from pcbench.evaluation.flips import Flips
    from pcbench.models.base import Model

    Allowed = Tensor | None

QUERY_PERCENTAGES = (20, 50, 80)


class OnLikelihood(DeclaredAttack, TransferableAttack):
    attack_kind: ClassVar = AttackKind("likelihood")

    @abstractmethod
    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Flips: ...

    def transfer(self, model: Model, data: Dataset, seed: int, samples: Samples) -> Outcome:
        return self.protocol(model, data, Bench(seed)).transfer(samples)


class HammingAttack(OnLikelihood):
    needs: ClassVar = frozenset({Trait.BINARY, Trait.CHANGES, Trait.LIKELIHOOD})

    h: NonNegativeInt

    @abstractmethod
    def search(self, model: Circuit, x: Tensor, stream: Generator, allowed: Allowed) -> Tensor:
        """The points found for one batch."""

    def queries(self) -> tuple[int, ...]:
        return QUERY_PERCENTAGES

    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Flips:
        from pcbench.evaluation.flips import Flips

        return Flips(model, data, bench, self.samples, self.search, self.queries())


class GreedyOnLikelihood(HammingAttack):
    def search(self, model: Circuit, x: Tensor, stream: Generator, allowed: Allowed) -> Tensor:
        from pcbench.attacks.hamming import greedy

        return greedy(model, x, self.h, None, allowed)


class Greedy(GreedyOnLikelihood):
    """Where there are numbers to move, a descent follows. Elsewhere it also aims at the class."""

    needs: ClassVar = frozenset({Trait.CHANGES})

    eps: IfUsed[NonNegativeFloat]
    norm: IfUsed[Norm]

    def check(self, model: ModelSettings, data: Dataset) -> None:
        if Trait.LIKELIHOOD not in model.offers() and data.exposed(discrete=False):
            raise InvalidCellError(
                "Beside numbers, attack=greedy needs a likelihood. Choose attack=pgd or min_norm."
            )

    def resolve(self, data: Dataset) -> Self:
        if data.exposed(discrete=False):
            return self
        return self.model_copy(update={"eps": None, "norm": None})

    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Flips:
        from pcbench.attacks.adversaries import least_likely
        from pcbench.evaluation.flips import Flips, MisleadingFlips

        if data.exposed(discrete=False):
            search = least_likely(data, self.h, self.eps or 0, NORMS[self.norm or "l2"])
            return Flips(model, data, bench, self.samples, search, self.queries())
        if data.test.y is None:
            return super().protocol(model, data, bench)
        arguments = self.samples, self.search, self.queries(), self.h
        return MisleadingFlips(model, data, bench, *arguments)


class Completion(GreedyOnLikelihood):
    needs: ClassVar = HammingAttack.needs | {Trait.IMAGES, Trait.CIRCUIT, Trait.COMPLETE}
    attack_kind: ClassVar = AttackKind()

    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Flips:
        from pcbench.evaluation.flips import HalfImages

        return HalfImages(model, data, bench, self.samples, self.search, queries=())


class Random(HammingAttack):
    neighbours: PositiveInt

    def search(self, model: Circuit, x: Tensor, stream: Generator, allowed: Allowed) -> Tensor:
        from pcbench.attacks.hamming import worst_random_neighbour

        return worst_random_neighbour(model, x, self.h, self.neighbours, stream, allowed)


class ProvenLikelihood(OnLikelihood):
    needs: ClassVar = frozenset({Trait.LIKELIHOOD, Trait.CIRCUIT})

    h: IfUsed[NonNegativeInt]
    steps: PositiveInt
    eps: IfUsed[NonNegativeFloat]
    norm: IfUsed[Norm]

    def check(self, model: ModelSettings, data: Dataset) -> None:
        offers = model.offers() - model.lacking(data)
        if not (data.binary or Trait.TANGENTS in offers):
            raise InvalidCellError(
                f"attack={self.name} needs {Trait.TANGENTS.description}, which model={model.name} "
                f"does not have. {Trait.TANGENTS.advice}"
            )
        if not (data.exposed(discrete=True) or data.exposed(discrete=False)):
            raise InvalidCellError(f"threat.fixed leaves attack={self.name} nothing to change.")
        if Trait.LATENT not in offers and not data.complete:
            raise InvalidCellError(
                f"The exact search of model={model.name} needs rows without missing values. "
                "Choose attack=greedy, or a model such as hclt."
            )

    def resolve(self, data: Dataset) -> Self:
        unused = {} if data.exposed(discrete=True) else {"h": None}
        return self.model_copy(
            update=unused if data.exposed(discrete=False) else {"eps": None, "norm": None}
        )


class WorstCase(ProvenLikelihood):
    branchings: int = Field(ge=0, le=1000)

    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Flips:
        from pcbench.attacks.rules import Rules
        from pcbench.evaluation.flips import WorstCases
        from pcbench.evaluation.pipeline import bounds_for
        from pcbench.proofs.worst_case import Search

        moves = self.eps or 0, NORMS[self.norm or "l2"], bounds_for(model, data)
        search = Search(
            Rules.of(data, model.device), self.h or 0, self.steps, self.branchings, *moves
        )
        return WorstCases(
            model, data, bench, self.samples, lambda own, x, *_: search(own, x), (), search
        )


class Wasserstein(ProvenLikelihood):
    # Its rows share a budget, so they may be neither paired nor joined with another attack's.
    attack_kind: ClassVar = AttackKind()

    reach: PositiveInt

    def protocol(self, model: Model, data: Dataset, bench: Bench) -> Flips:
        from pcbench.evaluation.shared_budget import SharedBudgets

        budget = self.h or 0, self.eps or 0, NORMS[self.norm] if self.norm else None
        return SharedBudgets.of(model, data, bench, self.samples, *budget, self.reach, self.steps)


class Evidence(HammingAttack):
    needs: ClassVar = HammingAttack.needs | {Trait.CIRCUIT}
    attack_kind: ClassVar = AttackKind()

    query: int = Field(gt=0, lt=100)

    def queries(self) -> tuple[int, ...]:
        return (self.query,)

    def search(self, model: Circuit, x: Tensor, stream: Generator, allowed: Allowed) -> Tensor:
        from pcbench.attacks.hamming import greedy_on_evidence
        from pcbench.evaluation.sampling import query_mask

        query = query_mask(model.variables, self.query, stream.initial_seed())
        return greedy_on_evidence(model, x, self.h, x.new_tensor(query).bool(), allowed)
