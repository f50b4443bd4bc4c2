"""A proven lower bound on the mean log p(x), where the budgets hold on average over the rows.

Let each change cost a price, and each unit of distance another. Then every row can be bounded by
itself, and the mean less the price of the budgets is a bound, whatever the prices are.
"""

import math
from collections.abc import Callable

import torch
from scipy.optimize import minimize_scalar
from torch import Tensor

from pcbench.attacks.rules import Rules
from pcbench.circuits.circuit import Circuit
from pcbench.models.density import observe
from pcbench.models.precision import in_float64
from pcbench.proofs.ball import Ball
from pcbench.proofs.relaxation import Moved, latent_parts

LOG_PRICES = math.log(1e-3), math.log(1e6)
SHORTEST, GROWTH = 1 / 8, 1.2  # the first distance that is bounded, as a share of eps; and the next
POOLED_ROWS = 512  # that share their changes while a tangent is sought


@torch.no_grad()
def least_mean(
    model: Circuit,
    x: Tensor,
    rules: Rules,
    bounds: Tensor,
    h: int,
    eps: float,
    norm: float,
    steps: int,
) -> float:
    """Numbers stay within the finite `bounds`."""
    precise, x = in_float64(model), x.double()

    def exactly(price: float) -> float:
        least = (precise.least_priced(own, price, rules.allowed) for own in x.split(precise.chunk))
        return float(observe(torch.cat(list(least)), None).mean()) - price * h

    if not latent_parts(precise):
        return _highest(exactly) if h else float(precise.log_prob(x).mean())
    ball = Ball.around(x, rules, bounds, norm)
    radii = _radii(ball, eps, norm)
    blocks = torch.arange(len(x), device=x.device).split(POOLED_ROWS)
    tangents = [_tangent(precise, ball[rows], own, h, steps) for own in radii for rows in blocks]
    least, gains = (
        torch.cat(own).unflatten(0, (len(radii), -1)) for own in zip(*tangents, strict=True)
    )
    # A point that lies between two radii pays for the smaller.
    paid = x.new_tensor([0, *radii[:-1]])[:, None]

    def with_changes_at(price: float) -> float:
        charged = least - (gains - price).clamp_min(0).sum(2) * bool(h)
        return (
            _highest(lambda own: float((charged + own * paid).amin(0).mean()) - own * eps)
            - price * h
        )

    return _highest(with_changes_at) if h else with_changes_at(0)


def _radii(ball: Ball, eps: float, norm: float) -> list[float]:
    reach = ball.high.maximum(-ball.low) / ball.rules.unit
    farthest, radii = float(torch.linalg.vector_norm(reach, norm, dim=1).max()), [SHORTEST * eps]
    while 0 < radii[-1] < farthest:
        radii.append(GROWTH * radii[-1])
    return radii


def _tangent(
    model: Circuit, ball: Ball, radius: float, h: int, steps: int
) -> tuple[Tensor, Tensor]:
    """A separable function below log p: its least value as only the numbers move (n,), and the most
    that each bit or category can lower it (n, those). It is an average over Frank-Wolfe steps."""
    free = ball.within(radius, model.variables)
    moved, anchor = Moved(model, free), ball.no_move()
    mean_value, mean_slopes = torch.zeros_like(ball.h), ball.no_move()
    for step in range(steps):
        value, slopes = moved.tangent(anchor, None)
        rate = 2 / (step + 2)
        mean_value, mean_slopes = mean_value.lerp(value, rate), mean_slopes.lerp(slopes, rate)
        gains = free.gains(-ball.split(slopes)[2])
        price = gains.flatten().topk(min(len(gains) * h + 1, gains.numel())).values[-1]
        changes = (gains >= price).sum(1).to(gains) * bool(h)
        anchor = anchor.lerp(ball.within(radius, changes).maximise(-slopes)[1], rate)
    least = mean_value - ball.within(radius, 0).maximise(-mean_slopes)[0]
    return least, free.gains(-ball.split(mean_slopes)[2])[:, ball.rules.discrete]


def _highest(bound: Callable[[float], float]) -> float:
    """Of a function that is concave in the price."""
    if bound(1.0) == -math.inf:
        return -math.inf
    options = {"xatol": 1e-3}
    best = minimize_scalar(lambda own: -bound(math.exp(own)), bounds=LOG_PRICES, options=options)
    return -float(best.fun)
