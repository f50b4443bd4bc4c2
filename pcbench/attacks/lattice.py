"""From a point that an attack has found to one whose whole numbers are whole.

Rounding alone often brings the point back over the boundary, or leaves it far beyond. So several
rays from x are rounded in several ways, and searched for their first misclassified point. It uses
no gradients.
"""

import torch
from torch import Tensor

from pcbench.attacks.descent import take
from pcbench.attacks.norm_bounded import ROUNDING
from pcbench.attacks.rules import SLACK, Rules
from pcbench.attacks.threat import ANCHORS_A_ROW, Oracle, Threat, margin

STRETCHES = (0, 0.25, 0.5, 0.7, 0.85, 1, 1.05, 1.15, 1.3, 1.5, 2, 3, 5, 10, 30, 100)
ROUND_UP = (SLACK, 0.3, 0.5, 0.7, 1 - SLACK)
COARSEST = 16  # columns that get moves of their own
ROUNDED_DOWN = 3  # of those
BISECTIONS, TRADES = 7, 12


class Lattice:
    """Shifts are (n, m, variables). It keeps each row's shortest one that fools the model."""

    def __init__(
        self,
        oracle: Oracle,
        x: Tensor,
        y: Tensor,
        threat: Threat,
        rules: Rules,
        queries: int | None = None,
    ) -> None:
        """It asks at most `queries` about each row."""
        self.cap = torch.inf if queries is None else oracle.queries + queries * len(x)
        self.oracle, self.x, self.y, self.threat, self.rules = oracle, x[:, None], y, threat, rules
        self.room = (threat.bounds[:, None, None] - self.x).nan_to_num()
        coarseness = rules.step / rules.unit * (1 if threat.free is None else threat.free)
        columns = coarseness.topk(min(COARSEST, int(coarseness.count_nonzero()))).indices
        self.steps = torch.diag(rules.step)[columns]  # (columns, variables)
        self.shift, self.distance = torch.zeros_like(self.x), x.new_full((len(x), 1), torch.inf)

    def closest(self, found: Tensor, limit: float | None) -> Tensor:
        """Where nothing within the `limit` fools the model, `found` is only rounded towards x."""
        way = (found[:, None] - self.x).nan_to_num()
        self._along(way)
        # A training row is whole already.
        if limit is None and self.distance.isinf().any() and self._affords(ANCHORS_A_ROW):
            anchors, _, distances = self.threat.starts(self.oracle, self.x[:, 0], self.y)
            self._along((take(anchors, distances.argmin(1, keepdim=True)) - self.x).nan_to_num())
        for _ in range(TRADES):
            before = self.distance
            self._trade()
            if not (self.distance < 0.999 * before).any():
                break
        fooled = self.distance < (torch.inf if limit is None else limit * 1.000001)
        return (self.x + self.shift.where(fooled[..., None], self.rules.whole(way)))[:, 0]

    def _affords(self, queries: int) -> bool:
        return self.oracle.queries + queries * len(self.x) <= self.cap

    def _along(self, way: Tensor) -> None:
        """The way itself; and for each coarse column, the rest of it beside that column's step,
        rounded up. For the coarsest also rounded down, since finer columns may make up for it."""
        own = torch.cat([self.steps, self.steps[:ROUNDED_DOWN]]) > 0
        count, last = len(ROUND_UP), torch.arange(len(own), device=own.device) >= len(self.steps)
        ways = torch.cat([way.expand(-1, count, -1), way * ~own], 1)
        rounded = self.rules.whole(way, torch.where(last, SLACK, 1 - SLACK)[:, None])
        bases = torch.cat([0 * ways[:, :count], rounded * own], 1)
        up = way.new_tensor([*ROUND_UP, *[0.5] * len(own)])[:, None]
        low, high = torch.zeros_like(ways[..., :1]), torch.full_like(ways[..., :1], torch.inf)
        for stretch in STRETCHES:
            fooled = self._offer(bases + stretch * ways, up)[..., None]
            high = high.where(~fooled | high.isfinite(), stretch)
            low = low.where(high.isfinite(), stretch)
        self._bisect(bases, ways, up, low, high.where(high.isfinite(), low))

    def _trade(self) -> None:
        """Move a coarse column by a step, or two of them, and let the reals make up for it."""
        single = torch.cat([0 * self.steps[:1], self.steps, -self.steps])
        towards = -self.shift.sign() * self.steps
        pairs = (towards[:, :6, None] + single[1:]).flatten(1, 2)
        moves = torch.cat([single.expand(len(self.x), -1, -1), towards, pairs], 1)
        real = self.shift * (self.rules.step == 0)
        bases = self.shift - real + moves
        # Only those that could be shorter are worth a query.
        spare = self.threat.length(bases / self.rules.unit) - self.distance
        bases = take(bases, spare.topk(min(2 * COARSEST, spare.shape[1]), largest=False).indices)
        self._offer(bases + real, 0.5)
        if real.any():
            ends = torch.zeros_like(bases[..., :1])
            self._bisect(bases, real, 0.5, ends, ends + 2)

    def _bisect(
        self, bases: Tensor, ways: Tensor, up: Tensor | float, low: Tensor, high: Tensor
    ) -> None:
        for _ in range(BISECTIONS):
            middle = (low + high) / 2
            fooled = self._offer(bases + middle * ways, up)[..., None]
            low, high = low.where(fooled, middle), middle.where(fooled, high)

    def _offer(self, shifts: Tensor, up: Tensor | float) -> Tensor:
        """Whether each fools the model clearly, once it is whole and within the bounds."""
        if not self._affords(shifts.shape[1]):
            return torch.zeros_like(shifts[..., 0], dtype=torch.bool)
        below, above = self.rules.whole(self.room)
        shifts = self.rules.whole(shifts, up).clamp(below.clamp_max(0), above.clamp_min(0))
        logits = self.oracle((self.x + shifts).flatten(0, 1))
        leads = margin(logits, self.y.repeat_interleave(shifts.shape[1]))
        fooled = (leads < -ROUNDING * logits.amax(1).abs()).view(shifts.shape[:2])
        lengths = self.threat.length(shifts / self.rules.unit).masked_fill(~fooled, torch.inf)
        distance, at = lengths.min(1, keepdim=True)
        self.shift = take(shifts, at).where((distance < self.distance)[..., None], self.shift)
        self.distance = distance.minimum(self.distance)
        return fooled
