"""Run an attack on numbers under the whole threat: fixed columns, units, whole numbers, and up to
h changed bits or categories.

The changes and the numbers are sought in turn: first the changes that lower the margin most at x,
then the attack from there, then the best changes at the point that it found, and so on.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

from pcbench.attacks.hamming import mislead
from pcbench.attacks.incomplete import run_on_observed
from pcbench.attacks.lattice import Lattice
from pcbench.attacks.norm_bounded import Attack, Verified
from pcbench.attacks.rules import Rules
from pcbench.attacks.threat import Oracle, Search, Threat, margin
from pcbench.models.base import Model, frozen
from pcbench.runtime.clock import clock

TURNS = 3
# Of an attack's `max_queries`: for the start and the result, and the most for whole numbers.
CHECKS, FOR_WHOLE_NUMBERS = 2, 4000


def run_under(
    rules: Rules, h: int, attack: Attack, model: Model, x: Tensor, y: Tensor, threat: Threat
) -> Verified:
    """A row that the changes alone mislead has the distance 0."""
    if rules.plain:
        return run_on_observed(attack, model, x, y, threat)
    began, search = clock(x.device), _Search(rules, h, model, x, y, threat)
    with frozen(model):
        search.run(attack, torch.arange(len(x), device=x.device))
        if attack.then:
            search.run(attack.then, search.distance.isinf().nonzero()[:, 0])
        logits = model(search.point)
    predicted, seconds = logits.argmax(1), (clock(x.device) - began) / len(x)
    return Verified(
        search.point,
        search.distance.masked_fill(predicted == y, torch.inf),
        predicted,
        functional.cross_entropy(logits, y, reduction="none"),
        x.new_full(y.shape, (search.queries + search.oracle.queries) / len(x)),
        x.new_full(y.shape, seconds),
        search.vanished,
    )


def _within(search: Callable[..., Tensor], queries: int) -> Search:
    return partial(search, max_queries=queries)


class _Search:
    """Keeps each row's closest misclassified point; or, without one, that of the least margin."""

    def __init__(
        self, rules: Rules, h: int, model: Model, x: Tensor, y: Tensor, threat: Threat
    ) -> None:
        self.rules, self.h, self.model, self.x, self.y, self.threat = rules, h, model, x, y, threat
        self.oracle, self.queries = Oracle(model), 0.0
        self.point, self.vanished = x.clone(), torch.zeros_like(y, dtype=torch.bool)
        self.distance, self.lead = x.new_full((2, len(x)), torch.inf)

    def run(self, attack: Attack, rows: Tensor) -> None:
        rules, free = self.rules, self.rules.movable_within(attack.eps)
        threat, tried = replace(self.threat, free=None if free.all() else free), list[Tensor]()
        for turn in range(TURNS if self.h else 1):
            x, y = self.x[rows], self.y[rows]
            start = self.x.clone()
            if self.h and len(rows):
                at = x.where(rules.discrete, self.point[rows])
                changed = mislead(self.model, at, self.h, y, rules.allowed, rules.changes, turn > 0)
                start[rows] = changed.where(rules.discrete, x)
            for earlier in tried:
                rows = rows[(start[rows] != earlier[rows]).logical_and(~start[rows].isnan()).any(1)]
            tried.append(start)
            self._offer(rows, start[rows], attack.eps)
            if len(rows := self._open(rows, attack)):
                self._offer(rows, self._move(attack, rows, start[rows], threat), attack.eps)
                rows = self._open(rows, attack)

    def _open(self, rows: Tensor, attack: Attack) -> Tensor:
        distance = self.distance[rows]
        return rows[distance > 0 if attack.eps is None else distance.isinf()]

    def _move(self, attack: Attack, rows: Tensor, start: Tensor, threat: Threat) -> Tensor:
        y, rules, spare = self.y[rows], self.rules, None
        whole = bool((rules.step * rules.movable_within(attack.eps)).any())
        if cap := attack.max_queries:
            spare = whole * min(FOR_WHOLE_NUMBERS, cap // 4)
            attack = replace(attack, search=_within(attack.search, cap - CHECKS - spare))
        result = run_on_observed(attack, self.model, start, y, threat, rules.unit)
        self.queries += float(result.queries.sum())
        self.vanished[rows] |= result.vanished
        if not whole:
            return result.x_adv
        with torch.no_grad():
            lattice = Lattice(self.oracle, start, y, threat, rules, spare)
            return lattice.closest(result.x_adv, attack.eps)

    @torch.no_grad()
    def _offer(self, rows: Tensor, points: Tensor, eps: float | None) -> None:
        if not len(rows):
            return
        logits, y = self.oracle(points), self.y[rows]
        shifts = (points - self.x[rows]).nan_to_num() / self.rules.unit * self.rules.movable
        length, lead = self.threat.length(shifts), margin(logits, y)
        distance = length.masked_fill(logits.argmax(1) == y, torch.inf)
        better = (distance < self.distance[rows]) | (
            self.distance[rows].isinf() & (lead < self.lead[rows])
        )
        if eps is not None:
            better &= length <= eps * 1.0001 + 1e-6
        kept = rows[better]
        self.point[kept], self.distance[kept], self.lead[kept] = (
            points[better],
            distance[better],
            lead[better],
        )
