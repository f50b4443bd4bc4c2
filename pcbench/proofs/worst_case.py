"""The worst case within h flips: exact where that is tractable, else bounded from both sides."""

import operator
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor

from pcbench.circuits.circuit import Circuit
from pcbench.circuits.class_selective import ClassSelective
from pcbench.data.threat import places_of
from pcbench.models.base import Model, Rows
from pcbench.proofs.certificate import certify
from pcbench.proofs.exact import class_by_class, exact


@dataclass(frozen=True)
class WorstCase:
    """For each row, bound ≤ the least log p within h flips ≤ found. Scores are float64."""

    x: Tensor  # (n, variables): the worst point found
    found: Tensor  # (n,): its log-likelihood
    bound: Tensor  # (n,)


@torch.no_grad()
def worst_case(
    model: Model, x: Rows, h: int, steps: int, branchings: int, allowed: Tensor | None = None
) -> WorstCase:
    if not (isinstance(model, Circuit) and model.binary and model.worst_case_by):
        raise ValueError("worst_case needs a circuit over binary variables.")
    if operator.index(h) < 0 or steps < 1 or branchings < 0:
        raise ValueError("h and branchings must be at least 0, and steps at least 1.")
    rows = model.as_rows(x)
    device = torch.device("cpu") if rows.is_mps else rows.device  # MPS has no float64
    with torch.inference_mode(False):
        precise = deepcopy(model).to(device).double().eval().requires_grad_(False)
    centres, allowed = rows.to(device), None if allowed is None else allowed.to(device)
    worst = WorstCase(torch.empty_like(rows), *centres.new_empty(2, len(rows), dtype=torch.float64))
    with precise.vetted(centres):
        for part in range(0, len(rows), precise.chunk):
            at = slice(part, part + precise.chunk)
            results = _bounded(precise, centres[at].double(), h, steps, branchings, allowed)
            worst.x[at], worst.found[at], worst.bound[at] = results
    return worst


def all_but(names: Sequence[str], model: Model) -> Tensor | None:
    if not names:
        return None
    allowed = torch.ones(model.variables, dtype=torch.bool)
    allowed[list(places_of([names] if isinstance(names, str) else names, model.preprocessing))] = (
        False
    )
    return allowed


def _bounded(
    model: Circuit, x: Tensor, h: int, steps: int, branchings: int, allowed: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    if model.worst_case_by == "convexity":
        return certify(model, x, h, steps, branchings, allowed)
    if model.worst_case_by == "class":
        return class_by_class(cast(ClassSelective, model), x, h, allowed)
    points = exact(model, x, h, None, allowed)
    found = model.log_prob(points)
    return points, found, found
