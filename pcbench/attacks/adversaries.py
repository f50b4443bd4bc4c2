"""Training adversaries that change bits and categories. Like `ProjectedDescent`, they map
(model, x, budget, y) to the worst points found."""

from collections.abc import Callable

import torch
from torch import Tensor

from pcbench.attacks.hamming import greedy, mislead
from pcbench.attacks.projected import ProjectedDescent, likelihood
from pcbench.attacks.rules import Ruled
from pcbench.attacks.shared_budget import SharedBudget
from pcbench.data.dataset import Dataset
from pcbench.models.base import Model

ATTACK_STEPS = 40


class Unlikely(Ruled):
    """`search` is `greedy`, or an exact search."""

    def __init__(self, search: Callable[..., Tensor]) -> None:
        super().__init__()
        self.search = search

    def forward(self, model: Model, x: Tensor, h: int, y: Tensor | None) -> Tensor:
        rules = self.rules(x)
        return self.search(model, x, h, y, rules.allowed if rules else None)


class Misleading(Ruled):
    def forward(self, model: Model, x: Tensor, h: int, y: Tensor) -> Tensor:
        allowed, changes = (own.allowed, own.changes) if (own := self.rules(x)) else (None, None)
        return mislead(model, x, h, y, allowed, changes, persist=True)


class ChangeAndMove(Ruled):
    """On a mixed table: h changes first, and then a descent within eps."""

    def __init__(self, change: Ruled, h: int, move: ProjectedDescent) -> None:
        super().__init__()
        self.change, self.h, self.move = change, h, move

    def confine(self, data: Dataset) -> None:
        self.change.confine(data)
        self.move.confine(data)

    def forward(self, model: Model, x: Tensor, eps: float, y: Tensor | None) -> Tensor:
        moved: Tensor = self.move(model, self.change(model, x, self.h, y), eps, y)
        return moved


def sharing(h: int, norm: float | None, steps: int, reach: int) -> SharedBudget:
    """Without a `norm`, no number moves."""
    move = None if norm is None else ProjectedDescent(likelihood, norm, steps)
    return SharedBudget(Unlikely(greedy), h, move, reach)


def least_likely(data: Dataset, h: int, eps: float, norm: float) -> Callable[..., Tensor]:
    """The robust mode's adversary as an attack: with more steps, and within the attacks' bounds."""
    move = ProjectedDescent(likelihood, norm, ATTACK_STEPS)
    adversary = ChangeAndMove(Unlikely(greedy), h, move)
    adversary.confine(data)
    move.bounds = torch.from_numpy(data.bounds)
    return lambda model, x, *_: adversary.to(x.device)(model, x, eps, None)
