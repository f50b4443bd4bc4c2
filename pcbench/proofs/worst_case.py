"""The least likelihood in a ball: exact where that is tractable, else bounded from both sides."""

from dataclasses import dataclass

import torch
from torch import Tensor

from pcbench.attacks.rules import Rules
from pcbench.circuits.circuit import Circuit
from pcbench.circuits.tied import BinnedLeaves
from pcbench.errors import NumericalError
from pcbench.models.base import Model, Rows
from pcbench.models.precision import in_float64
from pcbench.proofs.ball import Ball
from pcbench.proofs.certificate import certify
from pcbench.proofs.exact import by_parts, exact
from pcbench.proofs.likelihood import least_likelihood
from pcbench.proofs.relaxation import Moved, latent_parts

TANGENTS_A_STEP = 8  # where nothing is cut
ROUNDING = 1e-9  # of float64, relative to a log-likelihood


@dataclass(frozen=True)
class WorstCase:
    """For each row, bound ≤ the least log p in the ball ≤ found. Scores are float64."""

    x: Tensor  # (n, variables): the worst point found
    found: Tensor  # (n,): its log-likelihood
    bound: Tensor  # (n,)


@dataclass(frozen=True)
class Search:
    rules: Rules
    h: int
    steps: int
    branchings: int
    eps: float = 0.0
    norm: float = 2
    bounds: Tensor | None = None

    @torch.no_grad()
    def __call__(self, model: Model, x: Rows, y: Rows | None = None) -> WorstCase:
        """Of log p(x), or with labels of log p(x, y)."""
        assert isinstance(model, Circuit)
        rows, precise = model.as_rows(x), in_float64(model)
        centres = rows.to(precise.device)
        labels = None if y is None else precise._as_labels(y, centres)
        scores = centres.new_empty(2, len(rows), dtype=torch.float64)
        worst = WorstCase(torch.empty_like(rows), *scores)
        with precise.vetted(centres):
            for part in range(0, len(rows), precise.chunk):
                at = slice(part, part + precise.chunk)
                own = None if labels is None else labels[at]
                results = self._bounded(precise, centres[at].double(), own)
                worst.x[at], worst.found[at], worst.bound[at] = results
        return worst

    def _bounded(
        self, model: Circuit, x: Tensor, y: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        allowed = None if self.rules.allowed is None else self.rules.allowed.to(x.device)
        if not model.binary:
            ball = Ball.around(x, self.rules, self.bounds, self.norm).within(self.eps, self.h)
            points, found, bound = least_likelihood(
                Moved(model, ball), y, TANGENTS_A_STEP * self.steps
            )
            if not (bound <= found + ROUNDING * (1 + found.abs())).all():
                raise NumericalError(
                    "A bound on the likelihood contradicts a point that was found."
                )
            return points, found, bound.minimum(found)
        if model.worst_case_by == "convexity":
            return certify(model, x, y, self.h, self.steps, self.branchings, allowed)
        if model.worst_case_by == "parts" or (model.worst_case_by == "class" and y is None):
            return by_parts(model, x, self.h, y, allowed)
        points = exact(model, x, self.h, y, allowed)
        found = model.log_prob(points, y)
        return points, found, found


def has_worst_case(model: Model) -> bool:
    if not (isinstance(model, Circuit) and model.worst_case_by):
        return False
    parts = latent_parts(model)
    return model.binary or (bool(parts) and not isinstance(parts[0].leaves, BinnedLeaves))
