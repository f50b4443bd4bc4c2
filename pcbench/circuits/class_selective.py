"""One circuit for each class: p(x, y) = p(y) · p_y(x)."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from pcbench.circuits.circuit import Circuit, choose
from pcbench.circuits.composite import Composite, of_member
from pcbench.circuits.start import log_frequencies
from pcbench.circuits.sums import SumWeights
from pcbench.models.base import Rows
from pcbench.models.density import log_sum_exp, observe


class ClassSelective(Composite):
    """Its members have no classes."""

    def __init__(self, members: Sequence[Circuit | dict[str, Any]]) -> None:
        super().__init__(members)
        self.classes = len(members)
        self.prior = SumWeights(self.classes, spread=0.0)
        by = self.members[0].worst_case_by
        self.worst_case_by = "class" if by == "exact search" else by

    def joined(self, logits: Sequence[Tensor]) -> Tensor:
        log_joint: Tensor = torch.cat(list(logits), 1) + self.prior().log()
        return log_joint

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
            return observe(log_joint, y), of_member(gradients, y)
        return observe(log_joint, None), (gradients * log_joint.softmax(1)[:, None]).sum(2)

    def worst_points(
        self, x: Rows, h: int, y: Tensor | None = None, allowed: Tensor | None = None
    ) -> Tensor:
        assert y is not None, "a mixture of the classes has no exact search"
        return of_member(self._each(lambda member: member.worst_points(x, h, None, allowed)), y)

    def _flip_log_ratios(self, x: Tensor, y: Tensor | None) -> Tensor:
        ratios = self._each(lambda member: member._flip_log_ratios(x, None))
        if y is not None:
            return of_member(ratios, y)
        mixed = log_sum_exp(ratios + self._log_joint(x).log_softmax(1)[:, None], 2)
        return mixed.masked_fill(self.changes.idle(x), 0)

    def _means(self, x: Tensor, y: Tensor | None) -> Tensor:
        means = self._each(lambda member: member._means(x, None))
        if y is not None:
            return of_member(means, y)
        return (means * self._log_joint(x).softmax(1)[:, None]).sum(2)

    def _draw(self, x: Tensor, y: Tensor | None, generator: torch.Generator | None) -> Tensor:
        if y is None:
            y = choose(self._log_joint(x).softmax(1), generator)
        return of_member(self._each(lambda member: member._draw(x, None, generator)), y)
