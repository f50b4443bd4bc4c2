"""Projected gradient descent for training: batched, in torch, and on the model's own device."""

from collections.abc import Callable

import torch
from torch import Tensor

from pcbench.attacks.rules import Ruled
from pcbench.attacks.threat import margin
from pcbench.models.base import Model, frozen
from pcbench.models.density import Density

TRAVEL = 2.5  # all steps together, in units of eps: enough to cross the ball

Objective = Callable[[Model, Tensor, Tensor | None], Tensor]


def likelihood(model: Model, x: Tensor, y: Tensor | None) -> Tensor:
    assert isinstance(model, Density)
    return model.log_prob(x, y)


def lead(model: Model, x: Tensor, y: Tensor | None) -> Tensor:
    assert y is not None
    return margin(model(x), y)


class ProjectedDescent(Ruled):
    """Lowers an objective within a ball around each row. Missing values stay missing."""

    def __init__(self, objective: Objective, norm: float, steps: int) -> None:
        super().__init__()
        self.objective, self.norm, self.steps = objective, norm, steps

    def forward(self, model: Model, x: Tensor, eps: float, y: Tensor | None) -> Tensor:
        """The lowest of the points visited, x included."""
        if eps == 0:
            return x
        below, above = (self.bounds[:, None] - x).nan_to_num(0)
        room, unit = torch.stack([below.clamp_max(0), above.clamp_min(0)]), x.new_ones(1)
        if rules := self.rules(x):  # a variable without room stays where it is
            room, unit = room / rules.unit * rules.movable_within(eps), rules.unit
        length = min(1, TRAVEL / self.steps) * eps
        shift = best = torch.zeros_like(x)
        lowest = x.new_full((len(x),), torch.inf)
        with frozen(model):
            for step in range(self.steps + 1):
                value, gradient = self._evaluate(model, x + shift * unit, y, step < self.steps)
                best = shift.where((value < lowest)[:, None], best)
                lowest = value.fmin(lowest)
                shift = descent_step(shift, gradient * unit, length, eps, self.norm, room)
        return x + (rules.whole(best * unit) if rules else best)

    def _evaluate(
        self, model: Model, x: Tensor, y: Tensor | None, differentiate: bool
    ) -> tuple[Tensor, Tensor]:
        gradient = torch.zeros_like(x)
        values = []
        with torch.enable_grad():
            for start in range(0, len(x), model.chunk):
                rows = slice(start, start + model.chunk)
                points = x[rows].detach().requires_grad_(differentiate)
                value = self.objective(model, points, None if y is None else y[rows])
                if differentiate:
                    (gradient[rows],) = torch.autograd.grad(value.sum(), points)
                values.append(value.detach())
        return torch.cat(values), gradient


def descent_step(
    shift: Tensor,
    gradient: Tensor,
    length: Tensor | float,
    radius: Tensor | float,
    norm: float,
    room: Tensor,
) -> Tensor:
    """The steepest step in that norm, projected into the ball, and between `room[0]` and `room[1]`.
    The variables are on the last axis."""
    below, above = room
    # A variable that presses on its bound would only use up the step's length.
    free = torch.where(gradient > 0, shift > below, shift < above)
    gradient = gradient.nan_to_num(0, 0, 0).mul_(free)
    if norm == 2:
        gradient /= gradient.abs().amax(-1, keepdim=True)  # or the squares might underflow
        direction = gradient.div_(gradient.norm(dim=-1, keepdim=True)).nan_to_num_(0)
    else:
        direction = gradient.sign_()
    return into_ball((shift - length * direction).clamp(below, above), radius, norm)


def into_ball(shift: Tensor, eps: Tensor | float, norm: float) -> Tensor:
    if norm != 2:
        return shift.clamp(-eps, eps)  # type: ignore[arg-type]
    shrunk: Tensor = shift * (eps / shift.norm(dim=-1, keepdim=True)).nan_to_num(1).clamp_max(1)
    return shrunk
