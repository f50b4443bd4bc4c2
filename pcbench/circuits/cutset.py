"""Cutset networks: a decision tree with a Chow-Liu tree at each leaf."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pcbench.circuits.chow_liu import ROOT, Path, depths
from pcbench.circuits.circuit import Circuit, choose
from pcbench.circuits.region_graph import StructureError
from pcbench.circuits.sums import SumWeights
from pcbench.circuits.trees import Combine, FlipCosts, Trees
from pcbench.models.base import Rows
from pcbench.models.density import log_sum_exp

OWN, PARENT = 1, 2  # the bits of a table entry's index that hold these two values
BLOCK_ELEMENTS = 2**19  # (row, leaf) pairs × variables in one batch of trees


class CutsetNetwork(Circuit):
    """With a single leaf and an empty path, this is a Chow-Liu tree.

    Every query lists the (row, leaf) pairs that matter, and works on those in one batch. A leaf's
    tree spans all variables: those on its path are lone roots that contribute nothing.
    """

    cpu_chunk = 1024
    worst_case_by = "exact search"
    path_sign: Tensor  # (leaves, variables): +1 where the path requires a 1, −1 a 0, else 0
    path_branches: Tensor  # (leaves, depth): indices into the flattened branch weights, padded
    parent: Tensor  # (leaves, variables); the value `variables` marks a root
    order: Tensor  # (leaves, variables): the variables, parents first
    parent_node: Tensor  # (leaves, variables): for each place in `order`, its parent's place

    def __init__(
        self, paths: Sequence[Path], parents: Sequence[Sequence[int]], smoothing: float = 1.0
    ) -> None:
        variables = len(parents[0])
        super().__init__(variables, classes=1)
        self.paths = [[(int(variable), int(value)) for variable, value in path] for path in paths]
        self.parents = [list(tree) for tree in parents]
        self.smoothing = smoothing
        cuts = _number_cuts(self.paths)
        path_sign = np.zeros((len(paths), variables), dtype=np.float32)
        path_branches = np.full((len(paths), max(map(len, paths))), 2 * len(cuts))
        for leaf, (path, tree) in enumerate(zip(self.paths, self.parents, strict=True)):
            for step, (variable, value) in enumerate(path):
                if path_sign[leaf, variable] or tree[variable] != ROOT or variable in tree:
                    raise StructureError(f"Not decomposable: leaf {leaf} holds {variable} twice.")
                path_sign[leaf, variable] = 2 * value - 1
                path_branches[leaf, step] = 2 * cuts[tuple(path[:step])] + value
        order = torch.from_numpy(np.argsort([depths(tree) for tree in parents], kind="stable"))
        parent = torch.tensor(self.parents) % (variables + 1)
        place = functional.pad(order.argsort(1), (0, 1), value=variables)
        for name, tensor in {
            "path_sign": torch.from_numpy(path_sign),
            "path_branches": torch.from_numpy(path_branches),
            "parent": parent,
            "order": order,
            "parent_node": place.gather(1, parent.gather(1, order)),
        }.items():
            self.register_buffer(name, tensor, persistent=False)
        self.branches = SumWeights(len(cuts), 2, spread=0.0)
        self.tables = SumWeights(len(paths), variables, 2, 2, spread=0.0)

    def count_parameters(self) -> int:
        entries = torch.where(self.parent == self.variables, 2, 4) * (self.path_sign == 0)
        return int(entries.sum()) + self.branches.logits.numel()

    def log_prior(self) -> Tensor:
        """Laplace smoothing: `smoothing` is added to every count."""
        prior: Tensor = self.branches().log().sum() + self.tables().log().sum()
        return self.smoothing * prior

    @torch.no_grad()
    def initialise(self, x: Tensor) -> None:
        """Set the parameters to their closed-form estimate from complete rows."""
        tables = torch.zeros(self.tables.logits.numel(), dtype=torch.long)
        branches = torch.zeros(self.branches.logits.numel() + 1, dtype=torch.long)
        for rows in x.split(self.cpu_chunk):
            leaf = self._mismatches(rows).argmin(1)
            tables += self._entries(rows, leaf).flatten().bincount(minlength=len(tables))
            branches += self.path_branches[leaf].flatten().bincount(minlength=len(branches))
        for layer, counts in ((self.tables, tables), (self.branches, branches[:-1])):
            layer.logits.copy_(
                (counts.to(layer.logits) + self.smoothing).log().view_as(layer.logits)
            )

    def weights_used(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor | float]:
        """Weights (n, m), and which of them multiply to each complete row's probability; and the
        log of any other factor."""
        leaf = self._mismatches(x).argmin(1)
        branches = functional.pad(self.branches().flatten(), (0, 1), value=1)
        path = self.path_branches[leaf]
        weights = torch.cat([branches[path], self.tables().take(self._entries(x, leaf))], 1)
        return weights, torch.cat([path < len(branches) - 1, self.path_sign[leaf] == 0], 1), 0.0

    def most_probable(self, x: Rows) -> Tensor:
        """x with its missing bits set to their likeliest joint assignment (MPE)."""

        def fill(rows: Tensor, _: Tensor | None) -> Tensor:
            leaf = self._leaf_scores(rows, torch.maximum).argmax(1)
            return self._assign(rows, leaf, torch.maximum, lambda log_odds: log_odds > 0)

        return self._filled(fill, x, None)

    @torch.no_grad()
    def worst_points(
        self, x: Rows, h: int, y: Tensor | None = None, allowed: Tensor | None = None
    ) -> Tensor:
        rows = self.as_rows(x)
        if h < 0 or self.may_miss_values(rows):
            raise ValueError("The exact search needs complete rows, and h of at least 0.")
        budget = min(h, self.variables)
        return self._chunked(lambda own, _: self._worst_points(own, budget, allowed), rows, None)

    @torch.no_grad()
    def least_priced(self, x: Tensor, price: float, allowed: Tensor | None) -> Tensor:
        if self.may_miss_values(x):
            raise ValueError("The exact search needs complete rows.")
        scores = self._log_path_weights() + price * self._mismatches(x)
        if allowed is not None:
            scores.masked_fill_(self._mismatches(x.masked_fill(allowed, torch.nan)) > 0, torch.inf)
        for row, leaf in self._pairs(scores.isfinite()):
            flips = self._flip_costs(self._on_path(x[row], leaf), leaf, allowed)
            scores[row, leaf] += flips.least_priced(price)
        return scores.amin(1, keepdim=True)

    def _worst_points(self, x: Tensor, h: int, allowed: Tensor | None) -> Tensor:
        if not len(x):
            return x
        budgets = h - self._mismatches(x).long()  # what is left after flipping a leaf's path
        if allowed is not None:
            budgets.masked_fill_(self._mismatches(x.masked_fill(allowed, torch.nan)) > 0, -1)
        scores = torch.full_like(budgets, torch.inf, dtype=x.dtype)
        for budget in range(max(0, h - self.path_branches.shape[1]), h + 1):
            wanted = budgets == budget
            for row, leaf in self._pairs(wanted):
                score = self._least_in_leaf(self._on_path(x[row], leaf), leaf, budget, allowed)
                scores[row, leaf] = score.where(wanted[row, leaf], scores[row, leaf])
        leaf = (scores + self._log_path_weights()).argmin(1)
        moved = self._on_path(x, leaf)
        left = budgets.gather(1, leaf[:, None])[:, 0]
        flips = self._flip_costs(moved, leaf, allowed).worst_flips(left, h)
        return self._on_path(torch.where(self._by_variable(flips, leaf), 1 - x, x), leaf)

    def _least_in_leaf(
        self, x: Tensor, leaf: Tensor, budget: int, allowed: Tensor | None
    ) -> Tensor:
        if budget > 1:
            return self._flip_costs(x, leaf, allowed).least_within(budget)
        entries = self._entries(x, leaf)
        score = self._factors(entries).sum(1)
        if budget == 1:
            flips = self._flips_within_leaf(entries, leaf)
            score += (flips if allowed is None else flips * allowed).amin(1).clamp_max(0)
        return score

    def _log_joint(self, x: Tensor) -> Tensor:
        if self.may_miss_values(x):
            return log_sum_exp(self._leaf_scores(x, torch.logaddexp), 1)[:, None]
        return self._complete_log_prob(x, self._mismatches(x).argmin(1))[:, None]

    def _flip_log_ratios(self, x: Tensor, y: Tensor | None) -> Tensor:
        if self.may_miss_values(x):
            zero, one = self._leave_one_out(x).unbind(2)
            return ((one - zero) * (1 - 2 * x)).masked_fill(x.isnan(), 0)
        mismatches = self._mismatches(x)
        leaf = mismatches.argmin(1)
        ratios = self._flips_within_leaf(self._entries(x, leaf), leaf)
        # A flip on the path leads to the leaf that the row misses by just that bit.
        clean = self._complete_log_prob(x, leaf)
        for row, other in self._pairs(mismatches == 1):
            moved = self._on_path(x[row], other)
            bit = (moved - x[row]).abs().argmax(1)
            ratio = self._complete_log_prob(moved, other) - clean[row]
            ratios.index_put_((row, bit), ratio * (mismatches[row, other] == 1), accumulate=True)
        return ratios

    def _means(self, x: Tensor, y: Tensor | None) -> Tensor:
        return self._leave_one_out(x).softmax(2)[..., 1]

    def _draw(self, x: Tensor, y: Tensor | None, generator: torch.Generator | None) -> Tensor:
        def toss(log_odds: Tensor) -> Tensor:
            return torch.bernoulli(log_odds.sigmoid(), generator=generator)

        leaf = choose(self._leaf_scores(x, torch.logaddexp).softmax(1), generator)
        return self._assign(x, leaf, torch.logaddexp, toss)

    def _leave_one_out(self, x: Tensor) -> Tensor:
        """log p(bit i = v, the other observed bits): (n, variables, v)."""
        total = x.new_full((*x.shape, 2), -torch.inf)
        for row, leaf in self._pairs(self._mismatches(x) <= 1):
            terms = self._by_variable(self._trees(x[row], leaf).leave_one_out(), leaf)
            terms = terms + self._log_path_weights()[leaf, None, None]
            sign = self.path_sign[leaf]
            missed = sign * (2 * x[row] - 1) < 0
            off_path = torch.stack([sign > 0, sign < 0], 2)
            missed_elsewhere = missed.sum(1, keepdim=True) > missed
            terms = terms.masked_fill(off_path | missed_elsewhere[..., None], -torch.inf)
            # A log-sum-exp of each row's pairs, and of what earlier blocks gave.
            peak = total.scatter_reduce(0, row[:, None, None].expand_as(terms), terms, "amax")
            peak = peak.nan_to_num(neginf=0)
            total = (total - peak).exp().index_add_(0, row, (terms - peak[row]).exp()).log() + peak
        return total

    def _leaf_scores(self, x: Tensor, combine: Combine) -> Tensor:
        """Each leaf's share of p(x), or its best completion of x, in logs: (n, leaves)."""
        reachable = self._mismatches(x) == 0
        scores = torch.full_like(reachable, -torch.inf, dtype=x.dtype)
        for row, leaf in self._pairs(reachable):
            scores[row, leaf] = self._trees(x[row], leaf).log_total(combine)
        return scores.masked_fill(~reachable, -torch.inf) + self._log_path_weights()

    def _assign(
        self, x: Tensor, leaf: Tensor, combine: Combine, pick: Callable[[Tensor], Tensor]
    ) -> Tensor:
        values = self._trees(x, leaf).assign(combine, pick)
        return self._on_path(self._by_variable(values, leaf).to(x.dtype), leaf)

    def _complete_log_prob(self, x: Tensor, leaf: Tensor) -> Tensor:
        return self._factors(self._entries(x, leaf)).sum(1) + self._log_path_weights()[leaf]

    def _flips_within_leaf(self, entries: Tensor, leaf: Tensor) -> Tensor:
        """A flip changes the variable's own factor and its children's."""
        factors = self._factors(entries)
        own = functional.pad(self._factors(entries ^ OWN) - factors, (0, 1))
        children = self._factors(entries ^ PARENT) - factors
        return own.scatter_add_(1, self.parent[leaf], children)[:, :-1]

    def _flip_costs(self, x: Tensor, leaf: Tensor, allowed: Tensor | None) -> FlipCosts:
        entries = self._entries(x, leaf).gather(1, self.order[leaf]).T.contiguous()
        flips = torch.arange(4, device=x.device).view(2, 2)  # by PARENT, then by OWN
        costs = self._factors(entries[:, None, None] ^ flips[..., None])
        if allowed is not None:
            costs[:, :, 1].masked_fill_(~allowed[self.order[leaf].T][:, None], torch.inf)
        return FlipCosts(self.parent_node[leaf].T.contiguous(), costs)

    def _factors(self, entries: Tensor) -> Tensor:
        return self._log_tables().flatten().index_select(0, entries.flatten()).view_as(entries)

    def _log_tables(self) -> Tensor:
        def log_tables() -> tuple[Tensor]:
            return (self.tables().log().masked_fill((self.path_sign != 0)[..., None, None], 0),)

        return self.tables.reuse(log_tables)[0]

    def _entries(self, x: Tensor, leaf: Tensor) -> Tensor:
        """Where each variable's factor stands in the flattened tables: (n, variables)."""
        bits = x.long()
        above = functional.pad(bits, (0, 1)).gather(1, self.parent[leaf])
        table = leaf[:, None] * self.variables + torch.arange(self.variables, device=x.device)
        return 4 * table + PARENT * above + bits

    def _trees(self, x: Tensor, leaf: Tensor) -> Trees:
        order = self.order[leaf].T
        return Trees(
            self.parent_node[leaf].T.contiguous(),
            self._log_tables()[leaf, order].permute(0, 2, 3, 1).contiguous(),
            self._on_path(x, leaf).T.gather(0, order),
        )

    def _by_variable(self, by_node: Tensor, leaf: Tensor) -> Tensor:
        """(nodes, ..., n) to (n, variables, ...)."""
        rows = torch.arange(len(leaf), device=leaf.device)[:, None]
        return by_node.movedim(-1, 0)[rows, self.order.argsort(1)[leaf]]

    def _on_path(self, x: Tensor, leaf: Tensor) -> Tensor:
        sign = self.path_sign[leaf]
        return torch.where(sign == 0, x, (sign + 1) / 2)

    def _mismatches(self, x: Tensor) -> Tensor:
        """How many observed bits of each row contradict each leaf's path: (n, leaves)."""
        signs = (2 * x.detach() - 1).nan_to_num()
        return (signs.abs() @ self.path_sign.abs().T - signs @ self.path_sign.T) / 2

    def _log_path_weights(self) -> Tensor:
        return functional.pad(self.branches().log().flatten(), (0, 1))[self.path_branches].sum(1)

    def _pairs(self, wanted: Tensor) -> Iterator[tuple[Tensor, Tensor]]:
        """The rows and leaves where `wanted` holds, in blocks of bounded size.

        An accelerator gets all pairs, since it would have to stop and tell us which are wanted.
        So the caller must mask the results.
        """
        if wanted.is_cpu:
            pairs, elements = wanted.nonzero(), BLOCK_ELEMENTS
        else:
            axes = (torch.arange(size, device=wanted.device) for size in wanted.shape)
            pairs, elements = torch.cartesian_prod(*axes), 16 * BLOCK_ELEMENTS
        for block in pairs.split(max(1, elements // self.variables)):
            if len(block):
                yield block[:, 0], block[:, 1]


def _number_cuts(paths: Sequence[Path]) -> dict[tuple[tuple[int, int], ...], int]:
    """Number the decision nodes by the conditions above them, and check that they form a tree."""
    branches: dict[tuple[tuple[int, int], ...], set[tuple[int, int]]] = {}
    for path in paths:
        for step, condition in enumerate(path):
            branches.setdefault(tuple(path[:step]), set()).add(condition)
    ends = {tuple(path) for path in paths}
    splits_in_two = all(
        both == {(min(both)[0], 0), (min(both)[0], 1)} for both in branches.values()
    )
    if not splits_in_two or len(ends) < len(paths) or ends & branches.keys():
        raise StructureError("The paths must be the leaves of one binary decision tree.")
    return {prefix: number for number, prefix in enumerate(branches)}
