"""The average of circuits of any structure."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from pcbench.circuits.circuit import Circuit, choose
from pcbench.circuits.composite import Composite, of_member
from pcbench.models.density import log_sum_exp


class Mixture(Composite):
    """Its members have the same classes, and equal weights."""

    def __init__(self, members: Sequence[Circuit | dict[str, Any]]) -> None:
        super().__init__(members)
        self.fitted, by = self.members[0].fitted, self.members[0].worst_case_by
        self.worst_case_by = by if by in ("convexity", None) else "parts"

    def joined(self, logits: Sequence[Tensor]) -> Tensor:
        return log_sum_exp(torch.stack(list(logits)), 0) - math.log(len(logits))

    def objective(self, x: Tensor, y: Tensor | None) -> Tensor:
        """Each member trains as if it were alone, so that their errors average out. Trained as one
        circuit, they would share out the rows, and overfit like any larger model."""
        if not self.training:
            return self.log_prob(x, y)
        return self._each(lambda member: member.objective(x, y)).mean(1)

    def log_prior(self) -> Tensor | float:
        return sum(member.log_prior() for member in self.members) / len(self.members)

    def become_naive_bayes(self, x: Tensor, y: Tensor | None) -> bool:
        return all(member.become_naive_bayes(x, y) for member in self.members)

    @torch.no_grad()
    def flipped_logits(self, x: Tensor) -> Tensor:
        return self.joined([member.flipped_logits(x) for member in self.members])

    @torch.no_grad()
    def tangent(self, x: Tensor, y: Tensor | None = None) -> tuple[Tensor, Tensor]:
        values, gradients = zip(*(member.tangent(x, y) for member in self.members), strict=True)
        shares = torch.stack(values, 1).softmax(1)
        return self.joined(values), (torch.stack(gradients, 2) * shares[:, None]).sum(2)

    def _flip_log_ratios(self, x: Tensor, y: Tensor | None) -> Tensor:
        ratios = self._each(lambda member: member._flip_log_ratios(x, y))
        mixed = log_sum_exp(ratios + self._log_shares(x, y)[:, None], 2)
        return mixed.masked_fill(self.changes.idle(x), 0)

    def _means(self, x: Tensor, y: Tensor | None) -> Tensor:
        means = self._each(lambda member: member._means(x, y))
        return (means * self._log_shares(x, y).exp()[:, None]).sum(2)

    def _draw(self, x: Tensor, y: Tensor | None, generator: torch.Generator | None) -> Tensor:
        chosen = choose(self._log_shares(x, y).exp(), generator)
        return of_member(self._each(lambda member: member._draw(x, y, generator)), chosen)

    def _log_shares(self, x: Tensor, y: Tensor | None) -> Tensor:
        return self._each(lambda member: member._log_prob(x, y)).log_softmax(1)
