"""Leaf regions: each unit is a product of one distribution per variable of the region's scope.

A unit's log value is linear in the sufficient statistics of x, so a whole layer is one batched
matrix product. Scopes are padded to one width; a padding slot reads zeros and adds nothing.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from pcbench.circuits import start
from pcbench.circuits.layer import Layer, Terms
from pcbench.circuits.region_graph import Scope
from pcbench.circuits.slots import slot_product, slot_sums
from pcbench.models.density import LOG2_E

LOGIT_LIMIT = 16.0  # keeps every probability above 1e-7, so every log-likelihood is finite
# How far a unit starts from its class's marginals, in the direction of a training row.
GAUSSIAN_NUDGE = 0.4  # of the row's deviation from its mean
LOG_ODDS_NUDGE = 0.7  # times that deviation
# Times the part of it that bits share. Left to find such factors by training, each class covers
# them unevenly, and that decides the prediction.
FACTOR_NUDGE = 3.5
# Without classes, a Bernoulli unit moves this share of the way to the row. More memorises the row:
# 0.3 costs 20 nats on the validation split of bbc.
ROW_SHARE = 0.05

Floor = float | list[float]  # of every variable's variance, or of each one's
Family = dict[str, Any]
"""A circuit's leaves, as plain values: a `name` in `latent.FAMILIES`, and its settings."""
BERNOULLI: Family = {"name": "bernoulli"}


class Starts(NamedTuple):
    """The training rows, and for each place (regions, units, width) what it starts from."""

    x: Tensor
    y: Tensor | None
    owners: Tensor
    rows: Tensor
    slots: Tensor

    def marginals(self, estimate: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor]:
        """For each place, `estimate` on the rows of its owner, and on those of its row's class."""
        if self.y is None:
            return (estimate(self.x)[..., self.slots],) * 2
        # The last entry is that of NOBODY, and also serves the classes without rows.
        by_class = [estimate(self.x)] * (int(max(self.y.max(), self.owners.max())) + 2)
        for label in self.y.unique().tolist():
            by_class[label] = estimate(self.x[self.y == label])
        table = torch.stack(by_class, -2)
        of_rows = self.y[self.rows].where(self.owners != start.NOBODY, start.NOBODY)
        return table[..., self.owners, self.slots], table[..., of_rows, self.slots]

    def deviations(self, means: Tensor) -> Tensor:
        """Of each place's row; zero where its value is missing."""
        return (self.x[self.rows, self.slots] - means).nan_to_num_(0)


class Leaves(Layer):
    """Terms: `slopes` (regions, units, width × statistics), `offsets` (regions, units, width)."""

    binary = False  # whether its variables are bits
    levels: tuple[int, ...] = ()
    slots: Tensor  # (regions, width): the variable in each slot; `variables` marks padding

    def __init__(self, variables: int, scopes: Sequence[Scope], units: int) -> None:
        super().__init__()
        width = max(map(len, scopes))
        padded = [[*scope, *[variables] * (width - len(scope))] for scope in scopes]
        self.variables = variables
        self.shape = (len(scopes), units, width)
        self.register_buffer("slots", torch.tensor(padded), persistent=False)

    @abstractmethod
    def statistics(self, x: Tensor) -> Terms:
        """Sufficient statistics, each shaped like x and zero where x is."""

    @abstractmethod
    def _start(self, starts: Starts, nudged: bool) -> None: ...

    @abstractmethod
    def means(self) -> Tensor:
        """(regions, units, width)."""

    @abstractmethod
    def draw(self, region: Tensor, unit: Tensor, generator: torch.Generator | None) -> Tensor:
        """One sample from each of the given units: (*region.shape, width)."""

    @torch.no_grad()
    def initialise(
        self,
        x: Tensor,
        y: Tensor | None = None,
        owners: Tensor | None = None,
        rows: Tensor | None = None,
        nudged: bool = True,
    ) -> None:
        """Start each unit at the marginals of its owner's rows, or of all rows if it has none.

        `nudged` moves it the way that one of `rows` deviates from its own class. `owners` and
        `rows` hold indices, and broadcast to (regions, units); the default rows are random.
        """
        y, owners, rows = start.sources(self.shape[:2], len(x), y, owners, rows)
        slots = self.slots.clamp_max(self.variables - 1)[:, None].expand(self.shape)
        self._start(Starts(x, y, owners[..., None], rows[..., None], slots), nudged)

    def forward(self, x: Tensor, may_miss_values: bool) -> Tensor:
        """Log values (regions, units, n) of rows x (n, variables), NaN being marginalised."""
        slopes, offsets = self.terms()
        if may_miss_values:
            missing = x.isnan()
            x = x.masked_fill(missing, 0)
            constant = slot_product(offsets, [(~missing).to(x.dtype)], self.slots)
        else:
            constant = offsets.sum(2, keepdim=True)
        return slot_product(slopes, self.statistics(x), self.slots).add_(constant)

    def weigh(self, values: Tensor, flows: Tensor) -> Tensor:
        """For each variable, the sum of flow × value over the units that hold it.

        `values` is (regions, units, width × kinds) and `flows` (regions, units, n).
        Returns (kinds, n, variables).
        """
        return slot_sums(values, flows, self.slots, self.variables).permute(1, 2, 0)

    def expected(self, x: Tensor, flows: Tensor) -> Tensor:
        """(n, variables): the mean of each missing value."""
        return self.weigh(self.means(), flows)[0]

    def drawn(self, region: Tensor, unit: Tensor, generator: torch.Generator | None) -> Tensor:
        """(n, variables), from the units (n, m) that each row has reached."""
        values = self.draw(region, unit, generator).flatten(1)
        rows = values.new_zeros(len(region), self.variables + 1)
        return rows.scatter_(1, self.slots[region].flatten(1), values)[:, :-1]

    def unit_flows(self, gradients: Terms) -> Tensor:
        return gradients[1] * self._used()

    def padding_parameters(self) -> int:
        unused = int((~self._used()).sum())
        return unused * self.shape[1] * len(list(self.parameters()))

    def _used(self) -> Tensor:
        return self.slots.lt(self.variables)[:, None]


class BernoulliLeaves(Leaves):
    binary = True
    holders: Tensor  # (variables, most holders): a variable's places in the flattened slots, or −1

    def __init__(self, variables: int, scopes: Sequence[Scope], units: int) -> None:
        super().__init__(variables, scopes, units)
        self.logits = nn.Parameter(torch.randn(self.shape))
        slots = self.slots.flatten()
        places = slots.argsort().split(slots.bincount(minlength=variables + 1).tolist())
        holders = pad_sequence(list(places[:-1]), batch_first=True, padding_value=-1)
        self.register_buffer("holders", holders, persistent=False)

    def statistics(self, x: Tensor) -> Terms:
        return (x,)

    def _start(self, starts: Starts, nudged: bool) -> None:
        own, of_rows = starts.marginals(start.bit_frequencies)
        deviations = starts.deviations(of_rows) * nudged
        if starts.y is None:
            self.logits.copy_((own + ROW_SHARE * deviations).logit())
            return
        self.logits.copy_(own.logit() + LOG_ODDS_NUDGE * deviations)
        if nudged:
            shared = start.factor_deviations(starts.x, starts.y)[starts.rows, starts.slots]
            self.logits.add_(shared, alpha=FACTOR_NUDGE)

    def derive_terms(self) -> Terms:
        logits = self._limited_logits()
        # softplus is ten times slower, and within the limit this is as exact.
        return logits, logits.neg().sigmoid_().log() * self._used()

    def means(self) -> Tensor:
        return self._limited_logits().sigmoid()

    def draw(self, region: Tensor, unit: Tensor, generator: torch.Generator | None) -> Tensor:
        return torch.bernoulli(self.means()[region, unit], generator=generator)

    def maximise(self, gradients: Terms, step: Tensor, pseudocount: float) -> None:
        ones, flows = gradients
        target = (ones + pseudocount / 2) / (flows + pseudocount)
        logits = self.means().lerp(target, step).clamp(0, 1).logit()
        self.logits.copy_(
            torch.where(step > 0, logits.clamp(-LOGIT_LIMIT, LOGIT_LIMIT), self.logits)
        )

    def flip_log_ratios(self, x: Tensor, flows: Tensor) -> Tensor:
        """log p(x with bit i flipped) − log p(x) as (n, variables); 0 where the bit is missing."""
        switched_on, switched_off = self.weigh(self.flip_odds(), flows).contiguous().unbind()
        # Exact at 0 and 1, and several times faster than `where`.
        return switched_on.lerp_(switched_off, x).log_().masked_fill_(x.isnan(), 0)

    def shift(self, log_values: Tensor, variable: Tensor, change: Tensor) -> None:
        """Update `log_values` in place, for a `change` in one `variable` of each row: (n,)."""
        _, units, width = self.shape
        slot = self.holders[variable].T.contiguous()[:, None]  # (holders, 1, n)
        change, slot = change * (slot >= 0), slot.clamp_min(0)
        unit = slot // width * units + torch.arange(units, device=slot.device)[:, None]
        steps = self.terms()[0].take(unit * width + slot % width).mul_(change)
        log_values.flatten(0, 1).scatter_add_(0, unit.flatten(0, 1), steps.flatten(0, 1))

    def gradient(self, flows: Tensor) -> Tensor:
        """The derivative of log p(x) by x, as (n, variables)."""
        return self.weigh(self.terms()[0], flows)[0]

    def flip_odds(self) -> Tensor:
        """What switching a bit on, and off, multiplies a unit by: (regions, units, width × 2)."""
        return self.reuse(self._flip_odds)[0]

    def _flip_odds(self) -> Terms:
        logits = self.terms()[0]
        return (_interleaved(logits, -logits).mul_(LOG2_E).exp2_(),)

    def _limited_logits(self) -> Tensor:
        return self.logits.clamp(-LOGIT_LIMIT, LOGIT_LIMIT)


class GaussianLeaves(Leaves):
    """Each variance is `min_variance` plus a learned, positive excess."""

    min_variance: float | Tensor

    def __init__(
        self, variables: int, scopes: Sequence[Scope], units: int, min_variance: Floor
    ) -> None:
        super().__init__(variables, scopes, units)
        if isinstance(min_variance, list):
            by_slot = torch.tensor([*min_variance, 1.0])[self.slots][:, None]
            self.register_buffer("min_variance", by_slot, persistent=False)
        else:
            self.min_variance = min_variance
        self.locations = nn.Parameter(torch.randn(self.shape))
        self.log_excess = nn.Parameter(torch.zeros(self.shape))

    def statistics(self, x: Tensor) -> Terms:
        return x, x.square()

    def _start(self, starts: Starts, nudged: bool) -> None:
        (means, variances), (row_means, row_variances) = starts.marginals(start.moments)
        deviations = starts.deviations(row_means) * (variances / row_variances).sqrt() * nudged
        self.locations.copy_(means + GAUSSIAN_NUDGE * deviations)
        self.log_excess.copy_(start.log_excess(variances, self.min_variance))

    def derive_terms(self) -> Terms:
        variances = self.variances()
        linear = self.locations / variances
        offsets = -0.5 * (self.locations * linear + (2 * torch.pi * variances).log())
        return _interleaved(linear, -0.5 / variances), offsets * self._used()

    def means(self) -> Tensor:
        return self.locations

    def variances(self) -> Tensor:
        return self.min_variance + self.log_excess.exp()

    def draw(self, region: Tensor, unit: Tensor, generator: torch.Generator | None) -> Tensor:
        deviations = self.variances()[region, unit].sqrt()
        return torch.normal(self.locations[region, unit], deviations, generator=generator)

    def maximise(self, gradients: Terms, step: Tensor, pseudocount: float) -> None:
        sums, squares = gradients[0].unflatten(2, (-1, 2)).unbind(3)
        flows = gradients[1] + pseudocount
        # The pseudo-observations are standard normal, like a standardised feature.
        locations = self.locations.lerp(sums / flows, step)
        second_moments = self.variances() + self.locations.square()
        second_moments = second_moments.lerp((squares + pseudocount) / flows, step)
        excess = (second_moments - locations.square() - self.min_variance).clamp_min(1e-12)
        self.locations.copy_(torch.where(step > 0, locations, self.locations))
        self.log_excess.copy_(torch.where(step > 0, excess.log(), self.log_excess))


def gaussian(min_variance: Floor) -> Family:
    return {"name": "gaussian", "min_variance": min_variance}


def _interleaved(first: Tensor, second: Tensor) -> Tensor:
    """Two of (regions, units, width) to (regions, units, width × 2). Stacking them on the last
    axis would be four times slower."""
    return torch.stack([first.mT, second.mT], 2).flatten(1, 2).mT
