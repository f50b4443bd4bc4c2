"""The worst case within h flips: exact where that is tractable, else bounded from both sides."""

import operator
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor

from pcbench.attacks.certificate import certify
from pcbench.circuits.circuit import ACCELERATOR_CHUNK, Circuit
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
    centres = rows.to(device).double()
    if isinstance(precise, CutsetNetwork):
        points = precise.worst_points(centres, h)
        found = bound = precise.log_prob(points)
    else:
        assert isinstance(precise, LatentCircuit)
        chunks = centres.split(precise.cpu_chunk if centres.is_cpu else ACCELERATOR_CHUNK)
        results = [certify(precise, chunk, h, steps, branchings) for chunk in chunks]
        points, found, bound = map(torch.cat, zip(*results, strict=True))
    return WorstCase(points.to(rows), found, bound)
