"""Projected gradient descent for training: batched, in torch, and on the model's own device."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from pcbench.attacks.threat import margin
from pcbench.density import Density
from pcbench.model import Model, frozen

TRAVEL = 2.5  # all steps together, in units of eps: enough to cross the ball

Objective = Callable[[Model, Tensor, Tensor | None], Tensor]


def likelihood(model: Model, x: Tensor, y: Tensor | None) -> Tensor:
    assert isinstance(model, Density)
    return model.log_prob(x, y)


def lead(model: Model, x: Tensor, y: Tensor | None) -> Tensor:
    assert y is not None
    return margin(model(x), y)


class ProjectedDescent(nn.Module):
    """Lowers an objective within a ball around each row. Missing values stay missing."""

    bounds: Tensor  # (2, variables); a row that lies outside them may stay where it is

    def __init__(self, objective: Objective, norm: float, steps: int) -> None:
        super().__init__()
        self.objective, self.norm, self.steps = objective, norm, steps
        self.register_buffer("bounds", torch.tensor([[-torch.inf], [torch.inf]]), persistent=False)

    def forward(self, model: Model, x: Tensor, eps: float, y: Tensor | None) -> Tensor:
        """The lowest of the points visited, x included."""
        if eps == 0:
            return x
        room_below = (self.bounds[0] - x).nan_to_num(0).clamp_max(0)
        room_above = (self.bounds[1] - x).nan_to_num(0).clamp_min(0)
        shift = best = torch.zeros_like(x)
        lowest = x.new_full((len(x),), torch.inf)
        with frozen(model):
            for step in range(self.steps + 1):
                value, gradient = self._evaluate(model, x + shift, y, step < self.steps)
                best = shift.where((value < lowest)[:, None], best)
                lowest = value.fmin(lowest)
                # A variable that presses on its bound would only use up the step's length.
                gradient *= torch.where(gradient > 0, shift > room_below, shift < room_above)
                shift = shift - min(1, TRAVEL / self.steps) * eps * self._direction(gradient)
                shift = into_ball(shift.clamp(room_below, room_above), eps, self.norm)
        return x + best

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
        return torch.cat(values), gradient.nan_to_num_(0, 0, 0)

    def _direction(self, gradient: Tensor) -> Tensor:
        if self.norm != 2:
            return gradient.sign()
        scaled = gradient / gradient.abs().amax(1, keepdim=True)  # or the squares might underflow
        direction: Tensor = (scaled / scaled.norm(dim=1, keepdim=True)).nan_to_num_(0)
        return direction


def into_ball(shift: Tensor, eps: float, norm: float) -> Tensor:
    if norm != 2:
        return shift.clamp(-eps, eps)
    shrunk: Tensor = shift * (eps / shift.norm(dim=1, keepdim=True)).nan_to_num(1).clamp_max(1)
    return shrunk
