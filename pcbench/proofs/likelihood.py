"""A proven lower bound on log p over a ball with numbers or categories in it.

Each tangent of the circuit is a separable function below log p, and its least value over the ball
has a closed form. Frank-Wolfe steps on the anchor look for a good tangent.
"""

from collections.abc import Iterator
from typing import NamedTuple, cast

import torch
from torch import Tensor

from pcbench.models.density import Density
from pcbench.proofs.relaxation import Moved


class Step(NamedTuple):
    bound: Tensor  # (n,)
    lowest: Tensor  # (n, statistics): where this step's tangent is least
    anchor: Tensor  # the next one


@torch.no_grad()
def tangent_steps(moved: Moved, y: Tensor | None, steps: int) -> Iterator[Step]:
    ball, anchor = moved.ball, moved.ball.no_move()
    for step in range(steps):
        value, slopes = moved.tangent(anchor, y)
        drop, lowest, _ = ball.maximise(-slopes)
        anchor = anchor.lerp(lowest, 2 / (step + 2))
        yield Step(value - drop, lowest, anchor)


def least_likelihood(moved: Moved, y: Tensor | None, steps: int) -> tuple[Tensor, Tensor, Tensor]:
    """The worst points found, their log-likelihoods, and the bounds."""
    model, ball = cast(Density, moved.model), moved.ball
    points, found = ball.x, model.log_prob(ball.x, y)
    bound = torch.full_like(found, -torch.inf)

    def offer(statistics: Tensor) -> None:
        nonlocal points, found
        scores = model.log_prob(candidates := ball.point(statistics), y)
        points, found = candidates.where((scores < found)[:, None], points), scores.minimum(found)

    for step in tangent_steps(moved, y, steps):
        bound = bound.fmax(step.bound)
        offer(step.lowest)
    return points, found, bound
