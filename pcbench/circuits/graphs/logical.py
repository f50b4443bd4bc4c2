"""A circuit over bits on any graph with indicators. It may call some rows impossible."""

from functools import cached_property

import torch
from torch import Tensor

from pcbench.circuits.circuit import Circuit, choose
from pcbench.circuits.graphs.circuit import chunk_for, leaf_scopes
from pcbench.circuits.graphs.folded import RULED_OUT, Folded
from pcbench.circuits.graphs.levels import LN_2, Bags, Levels
from pcbench.circuits.graphs.search import Search
from pcbench.circuits.graphs.support import Pairs, Support
from pcbench.circuits.graphs.wiring import Wiring
from pcbench.circuits.leaves import BernoulliLeaves
from pcbench.circuits.sums import SumWeights
from pcbench.models.base import Rows
from pcbench.models.density import LOG2_E, observe


class LogicalCircuit(Circuit):
    """It has a root for each class."""

    rules_out = True
    variable: Tensor  # (inputs,): of each leaf, then of each indicator
    inputs_of: Tensor  # (variables,): how many each has

    def __init__(self, wiring: Wiring) -> None:
        super().__init__(len(wiring["leaves"]), len(wiring["roots"]))
        self.wiring, scopes = wiring, leaf_scopes(wiring)
        self.leaves = BernoulliLeaves(self.variables, scopes, wiring["units"])
        of_leaves = self.leaves.slots.flatten().repeat_interleave(wiring["units"])
        variable = torch.cat([of_leaves, torch.arange(self.variables).repeat_interleave(2)])
        self.register_buffer("variable", variable, persistent=False)
        self.register_buffer("inputs_of", variable.bincount(), persistent=False)
        self.levels = Levels(wiring, len(variable))
        self.prior = SumWeights(self.classes, spread=0.0)
        self.cpu_chunk = chunk_for(self.levels)
        self._pairs: dict[torch.device, Pairs] = {}

    @cached_property
    def support(self) -> Support:
        return Support(self.pairs(torch.device("cpu")), self.variable.tolist(), self.variables)

    @property
    def worst_case_by(self) -> str:  # type: ignore[override]
        if not self.support.deterministic:
            return "parts"
        return "exact search" if self.classes == 1 else "class"

    def pairs(self, device: torch.device) -> Pairs:
        if device not in self._pairs:
            with torch.inference_mode(False):
                self._pairs[device] = Pairs(self.levels, device)
        return self._pairs[device]

    def count_parameters(self) -> int:
        return sum(self.wiring["leaves"]) + len(self.levels.logits) + self.classes

    def roundings(self) -> float:
        return super().roundings() + self.levels.roundings()

    @torch.no_grad()
    def worst_points(
        self, x: Rows, h: int, y: Tensor | None = None, allowed: Tensor | None = None
    ) -> Tensor:
        rows = self.as_rows(x)
        points = torch.stack(self.bounded(rows, h, allowed)[0])
        return points[0] if y is None else points[y, torch.arange(len(y), device=y.device)]

    @torch.no_grad()
    def bounded(self, x: Tensor, h: int, allowed: Tensor | None) -> tuple[list[Tensor], Tensor]:
        points, bounds = self._search(x, allowed).within(x, min(h, self.variables))
        return list(points), bounds.T + self.prior().log()

    @torch.no_grad()
    def least_priced(self, x: Tensor, price: float, allowed: Tensor | None) -> Tensor:
        least: Tensor = self._search(x, allowed).priced(x, price).T + self.prior().log()
        return least

    @torch.no_grad()
    def flipped_logits(self, x: Tensor) -> Tensor:
        classes = torch.arange(self.classes, device=x.device)[:, None].expand(-1, len(x))
        return torch.stack([self._chunked(self._flipped, x, y) for y in classes], 2)

    def inputs(self, x: Tensor) -> Tensor:
        """The log values of the leaves and the indicators: (inputs, n)."""
        leaves = self.leaves(x, self.may_miss_values(x)).flatten(0, 1)
        missed = torch.stack([x.T == 1, x.T == 0], 1).flatten(0, 1)
        return torch.cat([leaves, missed.to(x.dtype) * RULED_OUT])

    def _ends(self, like: Tensor) -> Tensor:
        """(inputs, 2): their log values at 0 and at 1."""
        return self.inputs(torch.arange(2).to(like)[:, None].expand(-1, self.variables))

    def _search(self, x: Tensor, allowed: Tensor | None) -> Search:
        if self.may_miss_values(x):
            raise ValueError("The search of a circuit with indicators needs complete rows.")
        free = x.new_ones(self.variables).bool() if allowed is None else allowed
        ends = with_zeros(self._ends(x))
        pairs, log_weights = self.pairs(x.device), self.levels.terms()[0]
        return Search(pairs, self.support, log_weights, ends, self.variable, free)

    def _log_joint(self, x: Tensor) -> Tensor:
        if Folded.takes(x, self.leaves, self.levels):
            roots = self._folded(x, self.leaves.terms()[0], self.levels.terms()[0])
        else:
            roots = self.levels(self.inputs(x))
        return with_zeros(roots + self.prior().log())

    @cached_property
    def _folded(self) -> Folded:
        return Folded(self.levels, self.variable, self.support.apart)

    def _flip_log_ratios(self, x: Tensor, y: Tensor | None) -> Tensor:
        """Between two impossible rows, 0."""
        ratios = self._flipped(x, y) - self._log_prob(x, y)[:, None]
        return ratios.masked_fill_(ratios.isnan() | x.isnan(), 0)

    def _flipped(self, x: Tensor, y: Tensor | None) -> Tensor:
        zero, one = self._with_each_value(x, y)
        return torch.where(x.isnan(), zero.logaddexp(one), one.where(x == 0, zero))

    def _means(self, x: Tensor, y: Tensor | None) -> Tensor:
        self._need_possible(observe(self._log_joint(x), y))
        return self._with_each_value(x, y).softmax(0)[1]

    def _draw(self, x: Tensor, y: Tensor | None, generator: torch.Generator | None) -> Tensor:
        log_joint = self._log_joint(x)
        self._need_possible(observe(log_joint, y))
        y = choose(log_joint.softmax(1), generator) if y is None else y
        reached = self.levels.drawn(self.inputs(x), y, generator)
        ones = self._ends(x)[:, 1].exp()
        bits = torch.bernoulli(ones[reached], generator=generator)
        return torch.empty_like(x).scatter_(1, self.variable[reached], bits)

    def _need_possible(self, log_prob: Tensor) -> None:
        if self.inspects(log_prob) and log_prob.isneginf().any():
            raise ValueError("The circuit calls a row impossible, so it cannot be completed.")

    def _with_each_value(self, x: Tensor, y: Tensor | None) -> Tensor:
        """log p(bit i = v, the other observed bits): (v, n, variables). A flow is zero behind an
        indicator that is missed, so this passes down the logarithms of derivatives instead."""
        levels, pairs, n = self.levels, self.pairs(x.device), len(x)
        (log_weights,) = levels.terms()
        values = levels.upward(self.inputs(x), log_weights)
        values = torch.cat([values, values.new_zeros(1, n)])
        weights = pairs.by_term(log_weights * LOG2_E)[:, None]
        by_term = values.new_empty(levels.products + self.classes, n)
        by_term[levels.products :] = self.prior().log2()[:, None]
        if y is not None:
            others = torch.arange(self.classes, device=x.device)[:, None] != y
            by_term[levels.products :].masked_fill_(others, RULED_OUT)

        def derivatives(holders: Bags, units: slice) -> Tensor:
            unit, sibling = pairs.siblings[units.start]
            messages = by_term.index_select(0, holders.rows).add_(values.index_select(0, sibling))
            return _log2_sums(messages, unit, holders)

        to_inputs, *to_levels = levels.bags(x.device)[1]
        for level, holders in zip(reversed(levels.levels), reversed(to_levels), strict=True):
            owners = pairs.owner[level.terms] - level.units.start
            own = derivatives(holders, level.units).index_select(0, owners)
            torch.add(own, weights[level.terms], out=by_term[level.terms])
        of_inputs = derivatives(to_inputs, slice(0, levels.inputs))
        variable, order = self.variable.sort()
        by_variable = Bags.of(order, self.inputs_of)
        sides = ((of_inputs + end[:, None] * LOG2_E)[order] for end in self._ends(x).T)
        sums = [_log2_sums(own, variable, by_variable).T for own in sides]
        return with_zeros(torch.stack(sums) * LN_2)


def _log2_sums(values: Tensor, bag: Tensor, bags: Bags) -> Tensor:
    """Of the rows of each bag, which stand together. `values` is overwritten."""
    peak = values.new_full((len(bags.starts), values.shape[1]), RULED_OUT)
    peak.scatter_reduce_(0, bag[:, None].expand_as(values), values, "amax")
    shares = values.sub_(peak.index_select(0, bag)).exp2_()
    rows = torch.arange(len(values), dtype=bags.starts.dtype, device=values.device)
    return Bags(rows, bags.starts).sums(shares).clamp_min_(1).log2_().add_(peak)


def with_zeros(log_values: Tensor) -> Tensor:
    return log_values.masked_fill(log_values < RULED_OUT / 2, -torch.inf)
