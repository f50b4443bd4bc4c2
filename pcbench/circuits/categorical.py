"""Leaves over bits and categories. A unit's log value is linear in the one-hot row."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcbench.circuits.circuit import choose
from pcbench.circuits.layer import Layer, Terms
from pcbench.circuits.leaves import LOGIT_LIMIT, ROW_SHARE, Starts
from pcbench.circuits.region_graph import Scope
from pcbench.circuits.slots import slot_product
from pcbench.data.preprocessing import BIT
from pcbench.models.changes import changes_of

LIMIT = LOGIT_LIMIT / 2  # of a logit, so that the odds of two values are limited like a bit's
NUDGE = 0.7  # of a logit, times the deviation of a row from its class
NARROWEST_GROUP = 4


class CategoricalLeaves(Layer):
    """A *place* is a variable in a region, and a *feature* a value of a variable. The logits have
    a line for each value of each place, variable after variable, and a column for each unit.

    Regions differ widely in their number of features, so those of like width are padded together.
    """

    feature_variable: Tensor  # (features,)
    feature_value: Tensor
    line_feature: Tensor  # (lines,)
    line_region: Tensor
    line_place: Tensor
    holds: Tensor  # (regions, variables)
    padded_lines: Tensor  # group after group; `lines` marks padding
    region_order: Tensor  # where each region stands in the groups

    def __init__(
        self, levels: Sequence[int], scopes: Sequence[Scope], units: int, closed: bool = False
    ) -> None:
        """`closed` leaves, as other libraries have them, keep nothing back for unseen categories,
        and may go nearer to zero."""
        super().__init__()
        self.levels, self.closed, self.limit = tuple(levels), closed, LIMIT * (1 + closed)
        self.sizes = {v: 2 if own == BIT else own for v, own in enumerate(levels) if own}
        holds = torch.zeros(len(scopes), len(levels))
        for region, scope in enumerate(scopes):
            holds[region, list(scope)] = 1
        self.holders = {v: holds[:, v].nonzero()[:, 0].tolist() for v in self.sizes}
        features = [(v, value) for v, size in self.sizes.items() for value in range(size)]
        first = dict(zip(self.sizes, accumulate(self.sizes.values(), initial=0), strict=False))
        places = [(v, region) for v, regions in self.holders.items() for region in regions]
        lines = [
            (first[v] + value, region, place)
            for place, (v, region) in enumerate(places)
            for value in range(self.sizes[v])
        ]
        self.places = len(places)
        self.groups, padded, order = _grouped([region for _, region, _ in lines], len(scopes))
        tensors = {"holds": holds, "padded_lines": padded, "region_order": order}
        tensors |= zip(("feature_variable", "feature_value"), torch.tensor(features).T, strict=True)
        tensors |= zip(
            ("line_feature", "line_region", "line_place"), torch.tensor(lines).T, strict=True
        )
        for name, tensor in tensors.items():
            self.register_buffer(name, tensor.contiguous(), persistent=False)
        self.logits = nn.Parameter(torch.randn(len(lines), units))

    @torch.no_grad()
    def initialise(
        self, x: Tensor, y: Tensor | None, owners: Tensor, rows: Tensor, nudged: bool
    ) -> None:
        """As for other leaves. `owners` and `rows` are (regions, units)."""
        hot = self._one_hot(x).masked_fill(x[:, self.feature_variable].isnan(), torch.nan)
        sizes = self.feature_variable.bincount()[self.feature_variable]

        def frequencies(own: Tensor) -> Tensor:
            return (own.nansum(0) + 1) / ((~own.isnan()).sum(0) + sizes)

        slots = self.line_feature[:, None].expand_as(self.logits)
        starts = Starts(hot, y, owners[self.line_region], rows[self.line_region], slots)
        own, of_rows = starts.marginals(frequencies)
        deviations = starts.deviations(of_rows) * nudged
        if y is None:
            logits = (own + ROW_SHARE * deviations).log()
        else:
            logits = own.log() + NUDGE * deviations
        self.logits.copy_(logits + LIMIT / 2)

    def forward(self, x: Tensor) -> Tensor:
        """Log values (regions, units, n). A missing value has no feature, and so adds nothing."""
        hot, slots = self._one_hot(x), self.reuse(self._slots)
        groups = zip(self.reuse(self._slopes), slots, strict=True)
        values = torch.cat([slot_product(slopes, [hot], own) for slopes, own in groups])
        values = values.index_select(0, self.region_order)
        if self.closed:
            return values
        novelty = self.holds @ changes_of(self.levels, x.device).log_novelty(x.detach()).T
        return values.add_(novelty[:, None])

    def odds(self, x: Tensor, flows: Tensor) -> Tensor:
        """(n, changes): p(x after that change) / p(x). Where the value is missing or unseen, the
        probability of that word, or of a 1, given the rest of the row."""
        parts, hot = [], self._one_hot(x).T.split(list(self.sizes.values()))
        for (variable, table), own in zip(self._tables(), hot, strict=True):
            by_value = table.transpose(0, 1).flatten(1)  # (values, holders × units)
            factors = by_value.T @ own + (1 - own.sum(0))
            odds = by_value @ (flows[self.holders[variable]].flatten(0, 1) / factors)
            parts.append(odds[1:].lerp(odds[:1], own[1:]) if self.levels[variable] == BIT else odds)
        return torch.cat(parts).T

    def draw_into(
        self, rows: Tensor, region: Tensor, unit: Tensor, generator: torch.Generator | None
    ) -> Tensor:
        """From the units (n, m) that each row has reached. An unseen category is never drawn."""
        reached = unit.new_full((len(unit), len(self.holds)), -1).scatter_(1, region, unit)
        for variable, table in self._tables():
            own, holder = reached[:, self.holders[variable]].max(1)
            rows[:, variable] = choose(table[holder, :, own], generator)
        return rows

    def derive_terms(self) -> Terms:
        logits = self.logits.clamp(-self.limit, self.limit)
        return (logits - self._by_place(logits.exp()).log().index_select(0, self.line_place),)

    def unit_flows(self, gradients: Terms) -> Tensor:
        return self._by_place(gradients[0])[self.line_place]

    def maximise(self, gradients: Terms, step: Tensor, pseudocount: float) -> None:
        counts = gradients[0] + pseudocount / self.line_place.bincount()[self.line_place, None]
        shares = self.terms()[0].exp().lerp(counts / self.unit_flows((counts,)), step)
        self.logits.copy_(
            torch.where(step > 0, (shares.log() + self.limit).clamp_min(-self.limit), self.logits)
        )

    def _by_place(self, values: Tensor) -> Tensor:
        return values.new_zeros(self.places, values.shape[1]).index_add(0, self.line_place, values)

    def _one_hot(self, x: Tensor) -> Tensor:
        return (x.detach()[:, self.feature_variable] == self.feature_value).to(x.dtype)

    def _tables(self) -> Iterator[tuple[int, Tensor]]:
        """Each variable's probabilities: (holders, values, units)."""
        counts = [len(self.holders[v]) * size for v, size in self.sizes.items()]
        for (v, size), own in zip(
            self.sizes.items(), self.terms()[0].exp().split(counts), strict=True
        ):
            yield v, own.view(-1, size, own.shape[1])

    def _slopes(self) -> Terms:
        padded = functional.pad(self.terms()[0], (0, 0, 0, 1)).index_select(0, self.padded_lines)
        return tuple(own.mT for own in self._by_group(padded))

    def _slots(self) -> Terms:
        features = functional.pad(self.line_feature, (0, 1), value=len(self.feature_value))
        return self._by_group(features[self.padded_lines])

    def _by_group(self, values: Tensor) -> Terms:
        parts = values.split([regions * width for regions, width in self.groups])
        return tuple(own.unflatten(0, shape) for own, shape in zip(parts, self.groups, strict=True))


def _grouped(
    region_of_line: list[int], regions: int
) -> tuple[list[tuple[int, int]], Tensor, Tensor]:
    """Each group's number of regions and width; their lines, padded; and each region's position.
    No region is padded to over twice its width, unless it is narrow anyway."""
    lines: list[list[int]] = [[] for _ in range(regions)]
    for line, region in enumerate(region_of_line):
        lines[region].append(line)
    order = sorted(range(regions), key=lambda region: -len(lines[region]))
    groups: list[tuple[int, int]] = []
    padded = []
    for own in map(lines.__getitem__, order):
        if not groups or max(2 * len(own), NARROWEST_GROUP) < groups[-1][1]:
            groups.append((0, max(1, len(own))))
        count, width = groups[-1]
        groups[-1] = count + 1, width
        padded += own + [len(region_of_line)] * (width - len(own))
    return groups, torch.tensor(padded), torch.tensor(order).argsort()
