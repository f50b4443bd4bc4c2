"""The `model` group."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from pcbench.errors import InvalidCellError
from pcbench.sweep.components.base import CIRCUIT, LATENT_CIRCUIT, ModelSettings, Trait, check_size
from pcbench.sweep.components.networks import (
    EqualSizeMlp,
    NetworkSettings,
    WithLeaves,
    encoded_levels,
)

if TYPE_CHECKING:
    from pcbench.data.dataset import Dataset
    from pcbench.models.base import Model

DEFAULT_DEPTH = 3
ROWS_A_PROTOTYPE, MOST_PROTOTYPES = 16, 200  # of a class, by default
MAX_TREE_VARIABLES = 10_000  # a Chow-Liu tree compares every pair


def _features(data: Dataset, a_number: int = 1) -> int:
    return sum(abs(own) or a_number for own in data.levels)


class Rat(WithLeaves):
    provides: ClassVar = LATENT_CIRCUIT | {Trait.CLASSES}
    default_lr: ClassVar = 0.1
    generative_lr: ClassVar = 0.03

    depth: PositiveInt | None
    repetitions: PositiveInt
    leaves: PositiveInt
    sums: PositiveInt
    # What rat_tabular.yaml looks the three sizes up in.
    sizes: dict[str, dict[str, list[int]]] = Field(default={}, exclude=True)

    def resolve(self, data: Dataset) -> Self:
        deepest = max(1, (data.variables - 1).bit_length())  # 2^(depth − 1) < variables
        depth = self.depth or min(DEFAULT_DEPTH, deepest)
        if depth > deepest:
            raise InvalidCellError(
                f"model.depth={depth} is too deep for {data.variables} features. "
                f"Set model.depth to {deepest} or less."
            )
        weights = self.repetitions * (
            self.leaves * _features(data)
            + max(self.leaves, self.sums) ** 2 * (self.sums * (2**depth - 2) + data.classes)
        )
        check_size(weights, "model.repetitions, model.leaves or model.sums")
        return self.model_copy(update={"depth": depth})

    def lay_out(self, data: Dataset, seed: int) -> Any:
        from pcbench.circuits.region_graph import random_leaf_scopes

        assert self.depth is not None, "resolve first"
        return random_leaf_scopes(data.variables, self.depth, self.repetitions, seed, data.classes)

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.circuits.rat import RatSpn

        assert self.depth is not None, "resolve first"
        sizes = self.depth, self.leaves, self.sums, data.classes
        circuit = RatSpn(data.variables, layout, *sizes, self.family(data))
        circuit.initialise(*data.train.tensors())
        return circuit

    def baseline(self) -> ModelSettings:
        return MatchedMlp.model_validate(self.model_dump(by_alias=True))


class MatchedMlp(NetworkSettings, Rat):
    """The MLP with the depth and parameter count of the circuit that these settings describe."""

    default_lr: ClassVar = 0.003

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.baselines.mlp import Mlp

        assert self.depth is not None, "resolve first"
        parameters = Rat.build(self, Rat.lay_out(self, data, seed=0), data).count_parameters()
        return Mlp.matching(
            data.variables, data.classes, self.depth, parameters, encoded_levels(data)
        )


class Prototypes(WithLeaves):
    provides: ClassVar = LATENT_CIRCUIT | {Trait.CLASSES}
    default_lr: ClassVar = 0.03

    units: PositiveInt | None
    binned: bool

    def requirements(self) -> frozenset[Trait]:
        return frozenset({Trait.CONTINUOUS} if self.binned else ())

    def offers(self) -> frozenset[Trait]:
        return self.provides - {Trait.TANGENTS} if self.binned else self.provides

    def resolve(self, data: Dataset) -> Self:
        fitting = len(data.train.x) // data.classes // ROWS_A_PROTOTYPE
        units = self.units or min(MOST_PROTOTYPES, max(2, fitting))
        check_size(units * data.classes * _features(data), "model.units")
        return self.model_copy(update={"units": units})

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.circuits import prototypes

        assert self.units is not None, "resolve first"
        family = self.family(data) | {"name": f"tied_{self.family(data)['name']}"}
        if self.binned:
            family = {"name": "binned", "ends": data.training_bounds().tolist()}
        circuit = prototypes.Prototypes(data.variables, self.units, data.classes, family)
        circuit.initialise(*data.train.tensors())
        return circuit

    def baseline(self) -> ModelSettings:
        return EqualSizeMlp.of(self)


class LearnedTree(ModelSettings):
    def resolve(self, data: Dataset) -> Self:
        if _features(data, a_number=8) > MAX_TREE_VARIABLES:
            raise InvalidCellError(
                f"model={self.name} takes at most {MAX_TREE_VARIABLES:,} bits and words, where a "
                "number counts as 8. Choose rat."
            )
        return self


class Hclt(LearnedTree, WithLeaves):
    provides: ClassVar = LATENT_CIRCUIT
    default_lr: ClassVar = 0.1

    states: int = Field(ge=1, le=512)

    def lay_out(self, data: Dataset, seed: int) -> Any:
        from pcbench.circuits.category_trees import as_codes, information, sizes_of
        from pcbench.circuits.chow_liu import centred_chow_liu_tree, centred_tree, without_gaps

        if data.binary:
            return centred_chow_liu_tree(without_gaps(data.train.x))
        return centred_tree(information(as_codes(data.train.x, data.levels), sizes_of(data.levels)))

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.circuits.hclt import HiddenChowLiuTree

        circuit = HiddenChowLiuTree(layout, self.states, self.family(data))
        circuit.initialise(data.train.tensors()[0])
        return circuit


class LearnSpn(LearnedTree, WithLeaves):
    provides: ClassVar = LATENT_CIRCUIT | {Trait.CLASSES}
    default_lr: ClassVar = 0.03

    min_rows: PositiveInt
    threshold: PositiveFloat | None
    smoothing: PositiveFloat

    def resolve(self, data: Dataset) -> Self:
        # The more columns, the more pairs of them look dependent by chance.
        threshold = self.threshold or max(6.0, round(4 * math.log(data.variables) - 5, 1))
        return super().resolve(data).model_copy(update={"threshold": threshold})

    def build(self, layout: Any, data: Dataset) -> Model:
        import torch

        from pcbench.circuits.graphs.build import started_on
        from pcbench.circuits.learnspn import Limits, learn_spn

        assert self.threshold is not None, "resolve first"
        limits = Limits(self.min_rows, self.threshold, self.smoothing)
        seed = torch.randint(2**31, ())
        x, y = data.train.x, data.train.y
        tables = [x] if y is None else [x[y == label] for label in range(data.classes)]
        roots = [learn_spn(own, data.levels, limits, int(seed)) for own in tables]
        return started_on(roots, data, self.family(data))

    def baseline(self) -> ModelSettings:
        return EqualSizeMlp.of(self)


class Cutset(LearnedTree):
    needs: ClassVar = frozenset({Trait.DISCRETE})
    provides: ClassVar = CIRCUIT | {Trait.EXACT_SEARCH}
    default_lr: ClassVar = 0.05

    max_depth: NonNegativeInt
    min_rows: PositiveInt
    smoothing: PositiveFloat

    def lay_out(self, data: Dataset, seed: int) -> Any:
        from pcbench.circuits.category_trees import as_codes, learn_category_cutsets, sizes_of
        from pcbench.circuits.chow_liu import learn_cutset_network, without_gaps

        limits = self.max_depth, self.min_rows, self.smoothing
        if data.binary:
            return learn_cutset_network(
                without_gaps(data.train.x), without_gaps(data.valid.x), *limits
            )
        train, valid = (as_codes(split.x, data.levels) for split in (data.train, data.valid))
        return learn_category_cutsets(train, valid, sizes_of(data.levels), *limits)

    def build(self, layout: Any, data: Dataset) -> Model:
        import torch

        from pcbench.circuits.category_cutset import CategoryCutset
        from pcbench.circuits.category_trees import as_codes
        from pcbench.circuits.chow_liu import without_gaps
        from pcbench.circuits.cutset import CutsetNetwork

        if data.mixed:
            network = CategoryCutset(list(data.levels), layout, self.smoothing)
            network.initialise(torch.from_numpy(as_codes(data.train.x, data.levels)))
            return network
        paths, parents = layout
        circuit = CutsetNetwork(paths, parents, self.smoothing)
        circuit.initialise(torch.from_numpy(without_gaps(data.train.x)))
        return circuit


class ChowLiu(Cutset):
    def resolve(self, data: Dataset) -> Self:
        """A tree has no cuts, also in a grid that sets `model.max_depth` for `cnet`."""
        return super().resolve(data).model_copy(update={"max_depth": 0})
