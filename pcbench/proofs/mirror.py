"""The least log p over bits that may be flipped in part, by mirror descent.

That point spreads small flips over many bits, which multiplicative steps reach far sooner than
Frank-Wolfe's.
"""

import torch
from torch import Tensor

from pcbench.circuits.circuit import Circuit
from pcbench.models.base import frozen

RATE = 1.5  # of the first step, in log-odds of a flip for each nat
LEVELLINGS, LONGEST = 3, 2  # Newton's steps on the level


@torch.no_grad()
def fractional_flips(
    model: Circuit, x: Tensor, h: int, y: Tensor | None, allowed: Tensor | None, steps: int
) -> Tensor:
    """Like x: how far each bit is flipped. A row's shares add up to at most h."""
    way = (1 - 2 * x).nan_to_num() * (1 if allowed is None else allowed)
    flips, scores = torch.zeros_like(x), torch.zeros_like(x).masked_fill(way == 0, -torch.inf)
    with frozen(model):
        for step in range(steps if h else 0):
            slopes = model.tangent(x + way * flips, y)[1] * way
            scores -= RATE / (step + 1) ** 0.5 * slopes
            flips = _shares(scores, h)
    return flips


def _shares(scores: Tensor, h: int) -> Tensor:
    """sigmoid(scores − level), with the least level ≥ 0 at which they add up to at most h."""
    level = scores.topk(min(h + 1, scores.shape[1])).values[:, -1:].clamp_min(0)
    for _ in range(LEVELLINGS):
        shares = (scores - level).sigmoid_()
        total, spread = (own.sum(1, keepdim=True) for own in (shares, shares * (1 - shares)))
        newton = (total / h).log() * total / spread
        level = (level + newton.nan_to_num(0).clamp(-LONGEST, LONGEST)).clamp_min(0)
    shares = (scores - level).sigmoid_()
    return shares * (h / shares.sum(1, keepdim=True)).clamp_max(1)
