"""The worst case within h flips: exact where that is tractable, else bounded from both sides."""

import operator
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor

from pcbench.attacks.certificate import certify
from pcbench.attacks.hamming import exact, greedy
from pcbench.circuits.circuit import Circuit
from pcbench.circuits.class_selective import ClassSelective
from pcbench.circuits.cutset import CutsetNetwork
from pcbench.circuits.latent import LatentCircuit
from pcbench.model import Model, Rows


@dataclass(frozen=True)
class WorstCase:
    """For each row, bound ≤ the least log p within h flips ≤ found. Scores are float64."""

    x: Tensor  # (n, variables): the worst point found
    found: Tensor  # (n,): its log-likelihood
    bound: Tensor  # (n,)


@torch.no_grad()
def worst_case(model: Model, x: Rows, h: int, steps: int, branchings: int) -> WorstCase:
    if not (isinstance(model, Circuit) and model.binary):
        raise ValueError("worst_case needs a circuit over binary variables.")
    if operator.index(h) < 0 or steps < 1 or branchings < 0:
        raise ValueError("h and branchings must be at least 0, and steps at least 1.")
    rows = model.as_rows(x)
    device = torch.device("cpu") if rows.is_mps else rows.device  # MPS has no float64
    with torch.inference_mode(False):
        precise = deepcopy(model).to(device).double().eval().requires_grad_(False)
    centres = rows.to(device)
    worst = WorstCase(torch.empty_like(rows), *centres.new_empty(2, len(rows), dtype=torch.float64))
    with precise.vetted(centres):
        for part in range(0, len(rows), precise.chunk):
            at = slice(part, part + precise.chunk)
            results = _bounded(precise, centres[at].double(), h, steps, branchings)
            worst.x[at], worst.found[at], worst.bound[at] = results
    return worst


def _bounded(
    model: Circuit, x: Tensor, h: int, steps: int, branchings: int
) -> tuple[Tensor, Tensor, Tensor]:
    if isinstance(model, CutsetNetwork):
        points = model.worst_points(x, h)
        found = model.log_prob(points)
        return points, found, found
    if isinstance(model, ClassSelective) and isinstance(model.members[0], CutsetNetwork):
        return _mixture_of_cutsets(model, x, h)
    assert isinstance(model, LatentCircuit | ClassSelective)
    return certify(model, x, h, steps, branchings)


def _mixture_of_cutsets(model: ClassSelective, x: Tensor, h: int) -> tuple[Tensor, Tensor, Tensor]:
    """No point can put a class below that class's own exact minimum."""
    classes = torch.arange(model.classes, device=x.device)
    candidates = [*(exact(member, x, h) for member in model.members), greedy(model, x, h)]
    logits = torch.stack(list(map(model, candidates)), 1)
    found, best = logits.logsumexp(2).min(1)
    points = torch.stack(candidates, 1).take_along_dim(best[:, None, None], 1)[:, 0]
    return (
        points,
        found,
        found if h <= 1 else logits[:, classes, classes].logsumexp(1).minimum(found),
    )
