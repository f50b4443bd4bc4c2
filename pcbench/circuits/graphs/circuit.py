"""A circuit on any graph without indicators."""

from functools import cached_property
from typing import Self

import torch
from torch import Tensor

from pcbench.circuits.categorical import CategoricalLeaves
from pcbench.circuits.graphs.folded import Folded
from pcbench.circuits.graphs.levels import Levels
from pcbench.circuits.graphs.wiring import Wiring, regions_of
from pcbench.circuits.latent import LatentCircuit
from pcbench.circuits.leaves import BernoulliLeaves, Family, GaussianLeaves
from pcbench.circuits.region_graph import Scope
from pcbench.circuits.sums import SumWeights
from pcbench.data.preprocessing import Preprocessing

CHUNK_ELEMENTS = 2**22  # of all units


def leaf_scopes(wiring: Wiring) -> list[Scope]:
    regions = regions_of(wiring["leaves"], wiring["units"])
    return [(variable,) for variable, own in enumerate(regions) for _ in range(own)]


def chunk_for(levels: Levels) -> int:
    """Many small groups want many rows, and many units few."""
    return min(1024, max(128, 64 * (CHUNK_ELEMENTS // (64 * levels.units))))


class GraphCircuit(LatentCircuit):
    """It has a root for each class."""

    def __init__(self, wiring: Wiring, family: Family) -> None:
        super().__init__(len(wiring["leaves"]), len(wiring["roots"]))
        self.wiring, self.family, scopes = wiring, family, leaf_scopes(wiring)
        self.add_leaves(family, scopes, wiring["units"])
        self.levels = Levels(wiring, len(scopes) * wiring["units"])
        self.prior = SumWeights(self.classes, spread=0.0)
        self.cpu_chunk = chunk_for(self.levels)
        self.owners: Tensor | None = None  # of the leaves, if naive Bayes is within their reach

    def count_parameters(self) -> int:
        levels = self.column_levels or self.preprocessing.levels(self.binary)
        sizes = zip(self.wiring["leaves"], levels, strict=True)
        each = 1 if self.binary else 2
        leaves = sum(count * max(level, each if level <= 0 else 0) for count, level in sizes)
        return leaves + len(self.levels.logits) + self.classes

    def roundings(self) -> float:
        return super().roundings() + self.levels.roundings()

    def check(self, rows: Tensor) -> None:
        super().check(rows)
        if self.family.get("closed") and self.changes.unseen(rows.to(self.device)).any():
            raise ValueError("A category is beyond those that this circuit knows.")

    def become_naive_bayes(self, x: Tensor, y: Tensor | None) -> bool:
        if self.owners is not None:
            self.leaves.initialise(x, y, self.owners, nudged=False)
        return self.owners is not None

    @torch.no_grad()
    def in_units_of(self, columns: Preprocessing) -> Self:
        """The same distribution, over rows that have these scales and words."""
        shift, scale = (
            torch.tensor(own, dtype=torch.float64) for own in (columns.shift, columns.scale)
        )
        if self.binary:
            return self
        floors = (torch.tensor(self.family["min_variance"]) / scale**2).tolist()
        scaled = type(self)(self.wiring, self.family | {"min_variance": floors})
        scaled.load_state_dict(self.state_dict())
        for leaves in scaled.modules():
            if isinstance(leaves, GaussianLeaves):
                variable = leaves.slots.clamp_max(self.variables - 1)[:, None]
                leaves.locations.copy_((leaves.locations - shift[variable]) / scale[variable])
                leaves.log_excess.sub_(2 * scale[variable].log())
            elif isinstance(leaves, CategoricalLeaves) and columns.words:
                leaves.logits.copy_(leaves.logits[_lines_of_words(leaves, columns)])
        return scaled

    def upward(self, leaf_log_values: Tensor) -> Tensor:
        log_joint: Tensor = self.levels(leaf_log_values.flatten(0, 1)) + self.prior().log()
        return log_joint

    def draw_leaves(
        self, leaf_log_values: Tensor, y: Tensor, generator: torch.Generator | None
    ) -> tuple[Tensor, Tensor]:
        reached = self.levels.drawn(leaf_log_values.flatten(0, 1), y, generator)
        return reached // self.wiring["units"], reached % self.wiring["units"]

    def _log_joint(self, x: Tensor) -> Tensor:
        if type(self.leaves) is BernoulliLeaves and Folded.takes(x, self.leaves, self.levels):
            roots = self._folded(x, self.leaves.terms()[0], self.levels.terms()[0])
            log_joint: Tensor = roots + self.prior().log()
            return log_joint
        return super()._log_joint(x)

    @cached_property
    def _folded(self) -> Folded:
        variable = torch.tensor(leaf_scopes(self.wiring)).repeat_interleave(self.wiring["units"])
        return Folded(self.levels, variable)


def _lines_of_words(leaves: CategoricalLeaves, columns: Preprocessing) -> Tensor:
    """A table sorts its words as text, so 10 comes before 2."""
    features = zip(leaves.feature_variable.tolist(), leaves.feature_value.tolist(), strict=True)
    steps = [int(columns.words[v][k]) - k if leaves.levels[v] > 0 else 0 for v, k in features]
    return torch.arange(len(leaves.logits)) + torch.tensor(steps)[leaves.line_feature]
