"""The rules that every attack on a classifier runs under. An attack supplies only its search."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pcbench.model import Model, frozen

# A gradient counts as vanished if, at its slope, the boundary would lie farther than this.
VANISHING_DISTANCE = 1e4
GRADIENT_BATCH = 128


class Oracle:
    """The model as an attack sees it: logits for tensors of any dtype and device, counted."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.classes = model.classes
        self.queries = 0

    def __call__(self, x: Tensor) -> Tensor:
        self.queries += len(x)
        logits: Tensor = self._model(x)
        return logits.to(x.device)


Search = Callable[[Oracle, Tensor, Tensor, Tensor], Tensor]
"""(oracle, x, y, bounds) to one candidate for each row of x."""


@dataclass(frozen=True)
class Verified:
    """What an attack achieved, row by row, as measured by us."""

    x_adv: Tensor  # (n, variables)
    distance: Tensor  # (n,); infinite where the attack failed
    vanished: Tensor  # (n,); whether the margin's gradient at x is useless
    queries: int


def margin(logits: Tensor, y: Tensor) -> Tensor:
    """The true class's lead over its closest rival: (n,).

    Attacks follow this, not cross-entropy, whose gradient is zero when logits lie far apart.
    """
    rivals = logits.scatter(1, y[:, None], -torch.inf)
    return logits.gather(1, y[:, None])[:, 0] - rivals.amax(1)


def stratified_sample(y: NDArray[np.int64], size: int, seed: int) -> NDArray[np.int64]:
    """Sorted indices of at most `size` rows, with the classes in the same proportions as in y."""
    random = np.random.default_rng(seed)
    shuffled = random.permutation(len(y))
    if size >= len(y):
        return np.sort(shuffled)
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    # Even steps from a random start give every row the same chance.
    return np.sort(by_class[(np.arange(size) * len(y) + random.integers(len(y))) // size])


def run_verified(
    search: Search, model: Model, x: Tensor, y: Tensor, bounds: Tensor, norm: float
) -> Verified:
    """Attack correctly classified rows; then clip, re-classify and measure what comes back."""
    if len(x) == 0:
        return Verified(x, x.new_empty(0), x.new_empty(0, dtype=torch.bool), queries=0)
    with frozen(model):
        oracle = Oracle(model)
        candidates = search(oracle, x, y, bounds).to(x).detach()
        x_adv = torch.where(candidates.isnan(), x, candidates).clamp(bounds[0], bounds[1])
        fooled = model(x_adv).argmax(1).to(y.device) != y
        distance = torch.linalg.vector_norm(x_adv - x, norm, dim=1)
        batches = zip(x.split(GRADIENT_BATCH), y.split(GRADIENT_BATCH), strict=True)
        vanished = torch.cat([_gradient_vanishes(model, *batch) for batch in batches])
    return Verified(x_adv, distance.masked_fill(~fooled, torch.inf), vanished, oracle.queries)


@torch.enable_grad()
def _gradient_vanishes(model: Model, x: Tensor, y: Tensor) -> Tensor:
    x = x.clone().requires_grad_()
    lead = margin(model(x).to(x.device), y)
    (gradient,) = torch.autograd.grad(lead.sum(), x)
    slope: Tensor = gradient.norm(dim=1)
    return ~(slope * VANISHING_DISTANCE > lead)
