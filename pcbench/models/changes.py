"""The bits and categories of a row, and every way to change one of them."""

import math
from functools import lru_cache

import torch
from torch import Tensor

from pcbench.data.preprocessing import BIT

# What every distribution over a column's categories leaves for those that it has never seen. It is
# the same everywhere, so such a value favours no class.
UNSEEN_SHARE = 1e-4
LOG_SEEN, LOG_UNSEEN = math.log1p(-UNSEEN_SHARE), math.log(UNSEEN_SHARE)


class Changes:
    """A bit has one change, its flip. A category has one for each of its words."""

    def __init__(self, levels: tuple[int, ...], device: torch.device) -> None:
        pairs = [
            (variable, code)
            for variable, own in enumerate(levels)
            for code in ([BIT] if own == BIT else range(own))
        ]
        self.variable, self.code = (
            torch.tensor(pairs, dtype=torch.long, device=device).view(-1, 2).T
        )
        self.levels = torch.tensor(levels, device=device)
        self.plain = torch.tensor([i for i, n in enumerate(levels) if n <= 0], device=device).long()
        self.worded = torch.tensor(
            [i for i, p in enumerate(pairs) if p[1] >= 0], device=device
        ).long()

    def __len__(self) -> int:
        return len(self.code)

    def check(self, x: Tensor) -> None:
        illegal = (x != x.round()) | (x < 0) | (x > self.levels.abs())
        if (illegal & (self.levels != 0) & ~x.isnan()).any():
            raise ValueError(
                "A bit must be 0 or 1, and a category the index of its word; or NaN (missing). "
                "model.preprocessing.transform turns raw rows into the model's input."
            )

    def idle(self, x: Tensor) -> Tensor:
        """(n, changes): those of a missing value, and those to the value that it has."""
        own = x[:, self.variable]
        return own.isnan() | own.eq(self.code)

    def apply_(self, x: Tensor, change: Tensor, wanted: Tensor) -> Tensor:
        """One change in each row, in place. `change` and `wanted` are (n, 1)."""
        variable, code = self.variable[change], self.code[change]
        value = x.gather(1, variable)
        return x.scatter_(
            1, variable, torch.where(code == BIT, 1 - value, code).where(wanted, value)
        )

    def neighbours(self, x: Tensor) -> Tensor:
        """(n × changes, variables)."""
        copies = x.repeat_interleave(len(self), 0)
        change = torch.arange(len(self), device=x.device).repeat(len(x))[:, None]
        return self.apply_(copies, change, ~copies.gather(1, self.variable[change]).isnan())

    def unseen(self, x: Tensor) -> Tensor:
        return (x == self.levels) & (self.levels > 0)

    def log_novelty(self, x: Tensor) -> Tensor:
        """Like x: the log share of the seen, or of the unseen, for each observed category."""
        observed = (self.levels > 0) & ~x.isnan()
        return (observed.to(x.dtype) * LOG_SEEN).masked_fill(self.unseen(x), LOG_UNSEEN)

    def log_ratios(self, x: Tensor, odds: Tensor) -> Tensor:
        """From `odds` (n, changes), in which an unseen category has counted as missing."""
        novelty = self.unseen(x)[:, self.variable].to(odds.dtype) * (LOG_SEEN - LOG_UNSEEN)
        return (odds.log() + novelty).masked_fill(self.idle(x), 0)

    def one_hot(self, x: Tensor) -> Tensor:
        """The numbers and bits, then a column for each word. An unseen category is all zeros."""
        own = x.detach()[:, self.variable[self.worded]]
        hot = (own == self.code[self.worded]).to(x.dtype).masked_fill(own.isnan(), torch.nan)
        return torch.cat([x[:, self.plain], hot], 1)

    def likeliest(self, means: Tensor, shares: Tensor) -> Tensor:
        """`means`, with each category's likeliest word and each bit's share of ones."""
        index = self.variable.expand_as(shares)
        peak = torch.zeros_like(means).scatter_reduce(1, index, shares, "amax")
        value = torch.where(self.code == BIT, shares, self.code * (shares == peak.gather(1, index)))
        return means.scatter_reduce(1, index, value, "amax", include_self=False)


@lru_cache(maxsize=32)
def changes_of(levels: tuple[int, ...], device: torch.device) -> Changes:
    with torch.inference_mode(False):  # later gradients may pass through its indices
        return Changes(levels, device)


def one_hot_width(variables: int, levels: tuple[int, ...]) -> int:
    return variables + sum(own - 1 for own in levels if own > 0)
