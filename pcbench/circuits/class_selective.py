"""One circuit for each class: p(x, y) = p(y) · p_y(x)."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn

from pcbench.circuits.circuit import Circuit, choose
from pcbench.circuits.start import log_frequencies
from pcbench.circuits.sums import SumWeights
from pcbench.models.base import Rows
from pcbench.models.density import log_sum_exp, observe
from pcbench.models.stored import blueprint, rebuild


class ClassSelective(Circuit):
    """`members` are circuits without classes, or their blueprints. They share nothing."""

    def __init__(self, members: Sequence[Circuit | dict[str, Any]]) -> None:
        circuits = [own if isinstance(own, Circuit) else rebuild(own) for own in members]
        super().__init__(circuits[0].variables, len(circuits))
        self.circuits = nn.ModuleList(circuits)
        self.prior = SumWeights(self.classes, spread=0.0)
        self.binary, self.cpu_chunk = self.members[0].binary, self.members[0].cpu_chunk
        self.column_levels = self.members[0].column_levels
        by = self.members[0].worst_case_by
        self.worst_case_by = "class" if by == "exact search" else by

    @property
    def members(self) -> list[Circuit]:
        return cast(list[Circuit], list(self.circuits))

    def structure(self) -> dict[str, Any]:
        return {"members": list(map(blueprint, self.members))}

    def count_parameters(self) -> int:
        return self.classes + sum(member.count_parameters() for member in self.members)

    def log_prior(self) -> Tensor | float:
        return sum(member.log_prior() for member in self.members)

    @torch.no_grad()
    def initialise(self, y: Tensor) -> None:
        self.prior.logits.copy_(log_frequencies(y, self.classes))

    def become_naive_bayes(self, x: Tensor, y: Tensor | None) -> bool:
        members = enumerate(self.members)
        return all(member.become_naive_bayes(x[y == label], None) for label, member in members)

    @torch.no_grad()
    def flipped_logits(self, x: Tensor) -> Tensor:
        logits: Tensor = self(x)
        return logits[:, None] + self._each(lambda member: member.change_log_ratios(x))

    @torch.no_grad()
    def tangent(self, x: Tensor, y: Tensor | None = None) -> tuple[Tensor, Tensor]:
        tangents = (member.tangent(x) for member in self.members)
        values, gradients = (torch.stack(parts, -1) for parts in zip(*tangents, strict=True))
        log_joint = values + self.prior().log()
        if y is not None:
            return observe(log_joint, y), _of_class(gradients, y)
        return observe(log_joint, None), (gradients * log_joint.softmax(1)[:, None]).sum(2)

    def worst_points(
        self, x: Rows, h: int, y: Tensor | None = None, allowed: Tensor | None = None
    ) -> Tensor:
        assert y is not None, "a mixture of the classes has no exact search"
        return _of_class(self._each(lambda member: member.worst_points(x, h, None, allowed)), y)

    def _log_joint(self, x: Tensor) -> Tensor:
        log_joint: Tensor = self._each(lambda m: m._log_joint(x)[:, 0]) + self.prior().log()
        return log_joint

    def _flip_log_ratios(self, x: Tensor, y: Tensor | None) -> Tensor:
        ratios = self._each(lambda member: member._flip_log_ratios(x, None))
        if y is not None:
            return _of_class(ratios, y)
        mixed = log_sum_exp(ratios + self._log_joint(x).log_softmax(1)[:, None], 2)
        return mixed.masked_fill(self.changes.idle(x), 0)

    def _means(self, x: Tensor, y: Tensor | None) -> Tensor:
        means = self._each(lambda member: member._means(x, None))
        if y is not None:
            return _of_class(means, y)
        return (means * self._log_joint(x).softmax(1)[:, None]).sum(2)

    def _draw(self, x: Tensor, y: Tensor | None, generator: torch.Generator | None) -> Tensor:
        if y is None:
            y = choose(self._log_joint(x).softmax(1), generator)
        return _of_class(self._each(lambda member: member._draw(x, None, generator)), y)

    def _each(self, query: Callable[[Circuit], Tensor]) -> Tensor:
        """Every member's answer, with the classes on a new last axis."""
        return torch.stack(list(map(query, self.members)), -1)


def _of_class(values: Tensor, y: Tensor) -> Tensor:
    """(n, variables, classes) to (n, variables)."""
    return values.take_along_dim(y[:, None, None], 2)[..., 0]
