"""The leaves of a table with any mix of numbers, bits and categories."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pcbench.circuits.categorical import CategoricalLeaves
from pcbench.circuits.leaves import Family, Floor, GaussianLeaves
from pcbench.circuits.region_graph import Scope
from pcbench.circuits.start import sources
from pcbench.models.changes import changes_of


def mixed(levels: Sequence[int], min_variance: Floor) -> Family:
    return {"name": "mixed", "levels": list(levels), "min_variance": min_variance}


class MixedLeaves(nn.Module):
    """A unit is a Gaussian unit over its scope's numbers, times a categorical one over the rest."""

    binary = False
    gaussian = GaussianLeaves

    def __init__(
        self,
        variables: int,
        scopes: Sequence[Scope],
        units: int,
        levels: Sequence[int],
        min_variance: Floor,
        closed: bool = False,
    ) -> None:
        super().__init__()
        self.levels, self.shape = tuple(levels), (len(scopes), units, max(map(len, scopes)))
        numeric = [tuple(own for own in scope if not levels[own]) for scope in scopes]
        self.words = CategoricalLeaves(levels, scopes, units, closed)
        self.numbers = (
            self.gaussian(variables, numeric, units, min_variance) if any(numeric) else None
        )

    def initialise(
        self,
        x: Tensor,
        y: Tensor | None = None,
        owners: Tensor | None = None,
        rows: Tensor | None = None,
        nudged: bool = True,
    ) -> None:
        """Both parts of a unit move towards the same row."""
        y, owners, rows = sources(self.shape[:2], len(x), y, owners, rows)
        self.words.initialise(x, y, owners, rows, nudged)
        if self.numbers:
            self.numbers.initialise(x, y, owners, rows, nudged)

    def forward(self, x: Tensor, may_miss_values: bool) -> Tensor:
        log_values: Tensor = self.words(x)
        return log_values.add_(self.numbers(x, may_miss_values)) if self.numbers else log_values

    def flip_log_ratios(self, x: Tensor, flows: Tensor) -> Tensor:
        return changes_of(self.levels, x.device).log_ratios(x, self.words.odds(x, flows))

    def expected(self, x: Tensor, flows: Tensor) -> Tensor:
        means = self.numbers.expected(x, flows) if self.numbers else torch.zeros_like(x)
        return torch.cat([means, self.words.odds(x, flows)], 1)

    def drawn(self, region: Tensor, unit: Tensor, generator: torch.Generator | None) -> Tensor:
        if self.numbers:
            rows = self.numbers.drawn(region, unit, generator)
        else:
            rows = self.words.logits.new_zeros(len(region), len(self.levels))
        return self.words.draw_into(rows, region, unit, generator)

    def padding_parameters(self) -> int:
        return self.numbers.padding_parameters() if self.numbers else 0
