"""Leaves whose units differ only by a linear function of the row, with slopes of limited size.

The odds of any two units are then linear too, which makes a proof tight.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from pcbench.circuits import start
from pcbench.circuits.layer import Terms
from pcbench.circuits.leaves import LOGIT_LIMIT, BernoulliLeaves, Floor, GaussianLeaves, Starts
from pcbench.circuits.mixed import MixedLeaves
from pcbench.circuits.region_graph import Scope

TOWARDS_ROW = 0.8  # of the way from its class's mean, where a unit starts
PACE = 3  # of a limited logit, so that one learning rate suits bits and numbers
SATURATION = 0.999  # of tanh; beyond it a gradient could not bring a logit back


class TiedGaussianLeaves(GaussianLeaves):
    """One region, whose units share each variable's variance."""

    def __init__(
        self, variables: int, scopes: Sequence[Scope], units: int, min_variance: Floor
    ) -> None:
        super().__init__(variables, scopes, units, min_variance)
        self.log_excess = nn.Parameter(torch.zeros(1, 1, self.shape[2]))

    def _start(self, starts: Starts, nudged: bool) -> None:
        (means, variances), (row_means, _) = starts.marginals(start.moments)
        self.locations.copy_(means + TOWARDS_ROW * nudged * starts.deviations(row_means))
        variances = variances.mean(1, keepdim=True)
        if nudged:  # or the nearest unit of a wide table would get all of a row's flow
            variances = variances.mean().expand_as(variances) * max(1, math.sqrt(self.shape[2]) / 6)
        self.log_excess.copy_(start.log_excess(variances, self.min_variance))

    def variances(self) -> Tensor:
        return super().variances().expand(self.shape)

    def linear_form(self) -> tuple[Tensor, Tensor]:
        """Slopes and offsets (units, variables), without the terms that all units share.

        The variances get no gradient. Training on a proof would inflate them until every unit
        counts for every row, which classifies and proves far worse.
        """
        locations = self.locations.squeeze(0)
        slopes = locations * (1 / super().variances()[0].detach())
        return slopes, -0.5 * locations * slopes

    def forward(self, x: Tensor, may_miss_values: bool) -> Tensor:
        slopes, offsets = (own[0] for own in self.terms())
        x = x[:, self.slots[0]].T
        if may_miss_values:
            constant, x = offsets @ (~x.isnan()).to(x.dtype), x.masked_fill(x.isnan(), 0)
        else:
            (constant,) = self.reuse(self._constant)
        linear, square = slopes.unflatten(1, (-1, 2)).unbind(2)
        return torch.addmm(constant + square[0] @ x.square(), linear, x)[None]

    def maximise(self, gradients: Terms, step: Tensor, pseudocount: float) -> None:
        sums, squares = gradients[0].unflatten(2, (-1, 2)).unbind(3)
        flows = gradients[1] + pseudocount
        locations = self.locations.lerp(sums / flows, step).where(step > 0, self.locations)
        scatter = squares + pseudocount + locations * (locations * flows - 2 * sums)
        total = flows.sum(1, keepdim=True)
        shared = (step * flows).sum(1, keepdim=True) / total
        variances = super().variances().lerp(scatter.sum(1, keepdim=True) / total, shared)
        excess = (variances - self.min_variance).clamp_min(1e-12)
        self.locations.copy_(locations)
        self.log_excess.copy_(torch.where(shared > 0, excess.log(), self.log_excess))

    def _constant(self) -> Terms:
        return (self.terms()[1][0].sum(1, keepdim=True),)


class TiedMixedLeaves(MixedLeaves):
    gaussian = TiedGaussianLeaves


class LimitedLeaves(BernoulliLeaves):
    """Bernoulli leaves whose logits lie within one learned limit. EM leaves that as it is."""

    def __init__(self, variables: int, scopes: Sequence[Scope], units: int) -> None:
        super().__init__(variables, scopes, units)
        self.log_limit = nn.Parameter(torch.zeros(()))

    def limit(self) -> Tensor:
        return self.log_limit.exp().clamp_max(LOGIT_LIMIT)

    def linear_form(self) -> tuple[Tensor, Tensor]:
        """As for Gaussians; here the limit gets no gradient."""
        slopes = self.limit().detach() * (PACE * self.logits.squeeze(0)).tanh()
        return slopes, slopes.neg().sigmoid_().log()

    def _start(self, starts: Starts, nudged: bool) -> None:
        own, of_rows = starts.marginals(start.bit_frequencies)
        if nudged and starts.y is not None:
            self.log_limit.fill_(math.log(min(4, 28 / math.sqrt(self.shape[2]))))
            self.logits.copy_((2 * (own + TOWARDS_ROW * starts.deviations(of_rows)) - 1) / PACE)
            return
        super()._start(starts, nudged)
        self.log_limit.copy_(self.logits.abs().max().log1p())
        self._set(self.logits)

    def maximise(self, gradients: Terms, step: Tensor, pseudocount: float) -> None:
        before = self.logits.clone()
        super().maximise(gradients, step, pseudocount)
        self._set(self.logits)
        self.logits.copy_(self.logits.where(step > 0, before))

    def _set(self, logits: Tensor) -> None:
        self.logits.copy_((logits / self.limit()).clamp(-SATURATION, SATURATION).atanh() / PACE)

    def _limited_logits(self) -> Tensor:
        return self.limit() * (PACE * self.logits).tanh()


class BinnedLeaves(LimitedLeaves):
    """Over numbers. A unit only says on which side of the `middle` a value lies; within a side, all
    units have the same half of a Gaussian. A move that stays on its side changes no odds."""

    binary = False
    middle: Tensor
    width: Tensor  # the Gaussian's standard deviation

    def __init__(
        self, variables: int, scopes: Sequence[Scope], units: int, ends: Sequence[Sequence[float]]
    ) -> None:
        super().__init__(variables, scopes, units)
        low, high = torch.tensor(ends)
        self.register_buffer("middle", (low + high) / 2, persistent=False)
        self.register_buffer("width", ((high - low) / 2).where(high > low, 1), persistent=False)

    def bits(self, x: Tensor) -> Tensor:
        return (x > self.middle).to(x.dtype).masked_fill(x.isnan(), torch.nan)

    def forward(self, x: Tensor, may_miss_values: bool) -> Tensor:
        """A step has no gradient, which would blind attacks. It passes on that of a ramp."""
        ramp = (x.nan_to_num() - self.middle) / self.width
        shared = -0.5 * (ramp.detach() ** 2 + math.log(math.pi / 2)) - self.width.log()
        bits = self.bits(x) + (ramp - ramp.detach()) / 2
        return super().forward(bits, may_miss_values) + (shared * ~x.isnan()).sum(1)

    def _start(self, starts: Starts, nudged: bool) -> None:
        super()._start(starts._replace(x=self.bits(starts.x)), nudged)

    def expected(self, x: Tensor, flows: Tensor) -> Tensor:
        sides = 2 * super().expected(x, flows) - 1
        return self.middle + sides * self.width * math.sqrt(2 / math.pi)

    def drawn(self, region: Tensor, unit: Tensor, generator: torch.Generator | None) -> Tensor:
        sides = 2 * super().drawn(region, unit, generator) - 1
        sizes = torch.normal(torch.zeros_like(sides), 1, generator=generator).abs()
        return self.middle + sides * self.width * sizes
