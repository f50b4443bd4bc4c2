"""Cutset networks over bits and categories."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pcbench.circuits.category_trees import Leaf, sizes_of
from pcbench.circuits.chow_liu import ROOT, depths
from pcbench.circuits.circuit import Circuit, choose
from pcbench.circuits.layer import Terms
from pcbench.circuits.sums import WEIGHT_FLOOR, SumWeights
from pcbench.data.preprocessing import BIT

NEARLY_ZERO = 1e-150  # stands for a value that is ruled out, where float64 takes logarithms
CHUNK_ELEMENTS = 2**21


class _Tables(SumWeights):
    """Weights that are zero outside `allowed`."""

    allowed: Tensor

    def __init__(self, allowed: Tensor) -> None:
        super().__init__(*allowed.shape[:2], allowed.shape[3], allowed.shape[3], spread=0.0)
        self.register_buffer("allowed", allowed, persistent=False)

    def derive_terms(self) -> Terms:
        weights = self.logits.masked_fill(~self.allowed, -torch.inf).softmax(-1)
        return ((weights + WEIGHT_FLOOR) * self.allowed,)


class CategoryCutset(Circuit):
    """A mixture of Chow-Liu trees that the cuts keep apart: a complete row belongs to one of them.

    p(x) is linear in each variable's one-hot vector, so one gradient scores every change.
    """

    parent: Tensor  # (leaves, variables); a root is its own parent, and reads line 0 of its table
    sizes: Tensor  # (variables,)
    nodes: Tensor  # indices into (leaves × variables), by depth
    above: Tensor  # for each of those but the roots, its parent's place in the level above

    def __init__(
        self, levels: Sequence[int], leaves: Sequence[Leaf], smoothing: float = 1.0
    ) -> None:
        super().__init__(len(levels), classes=1)
        self.binary, self.column_levels, self.smoothing = False, tuple(levels), smoothing
        sizes = torch.from_numpy(sizes_of(levels))
        allowed = (torch.arange(int(sizes.max())) < sizes[:, None]).repeat(len(leaves), 1, 1)
        for leaf, (ruled_out, _) in enumerate(leaves):
            for variable, value in ruled_out:
                allowed[leaf, variable, value] = False
        parents = np.array([parents for _, parents in leaves])
        depth = np.concatenate([depths(own) for own in parents])
        nodes = np.argsort(depth, kind="stable")
        self.level_sizes: list[int] = np.bincount(depth).tolist()
        place = np.argsort(nodes) - np.cumsum([0, *self.level_sizes])[depth]
        flat = (parents + self.variables * np.arange(len(leaves))[:, None]).ravel()
        for name, array in {
            "parent": np.where(parents == ROOT, np.arange(self.variables), parents),
            "sizes": sizes,
            "nodes": nodes,
            "above": place[flat[nodes[len(leaves) :]]],
        }.items():
            self.register_buffer(name, torch.as_tensor(array), persistent=False)
        self.tables = _Tables(allowed[:, :, None])
        self.shares = SumWeights(len(leaves), spread=0.0)
        self.cpu_chunk = int(np.clip(CHUNK_ELEMENTS // allowed.numel(), 16, 1024))

    def count_parameters(self) -> int:
        values = self.tables.allowed[:, :, 0].sum(2)
        lines = values.gather(1, self.parent).masked_fill(self._is_root(), 1)
        return int((values * lines).sum()) + len(self.parent)

    def log_prior(self) -> Tensor:
        """Laplace smoothing: `smoothing` is added to every count."""
        tables: Tensor = self.tables().masked_fill(~self.tables.allowed, 1).log().sum()
        shares: Tensor = self.shares().log().sum()
        return self.smoothing * (tables + shares)

    @torch.no_grad()
    def initialise(self, codes: Tensor) -> None:
        """Set the parameters to their closed-form estimate from complete rows."""
        for layer, used in zip((self.shares, self.tables), self._entries(codes), strict=True):
            counts = used.flatten().bincount(minlength=layer.logits.numel())
            layer.logits.copy_(
                (counts.to(layer.logits) + self.smoothing).log().view_as(layer.logits)
            )

    def weights_used(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor | float]:
        """As for bits. A row with an unseen category has no such product, and gets NaN."""
        unseen = self.changes.unseen(x)
        leaf, entries = self._entries(x.masked_fill(unseen, 0).long())
        weights = torch.cat([self.shares()[leaf, None], self.tables().take(entries)], 1)
        novelty = self.changes.log_novelty(x).masked_fill(unseen, torch.nan).sum(1)
        return weights, weights < 1, novelty

    def _log_joint(self, x: Tensor) -> Tensor:
        novelty = self.changes.log_novelty(x).sum(1)
        if not x.is_cpu or self.may_miss_values(x) or self.changes.unseen(x).any():
            return (self._polynomial(self._evidence(x)).to(x) + novelty)[:, None]
        leaf, entries = self._entries(x.long())
        log_prob: Tensor = self.tables().take(entries).log().sum(1) + self.shares()[leaf].log()
        return (log_prob + novelty)[:, None]

    def _flip_log_ratios(self, x: Tensor, y: Tensor | None) -> Tensor:
        return self.changes.log_ratios(x, self._odds(x)).to(x)

    def _means(self, x: Tensor, y: Tensor | None) -> Tensor:
        return torch.cat([torch.zeros_like(x), self._odds(x).to(x)], 1)

    def _draw(self, x: Tensor, y: Tensor | None, generator: torch.Generator | None) -> Tensor:
        """One variable after another, each given those before it."""
        x = x.clone()
        for variable, own in enumerate(x.T):
            drawn = choose(self._gradient(x)[variable, : self.sizes[variable]].T, generator)
            own.copy_(own.where(~own.isnan(), drawn))
        return x

    def _odds(self, x: Tensor) -> Tensor:
        variable, code = self.changes.variable, self.changes.code
        value = torch.where(code == BIT, x[:, variable] != 1, code)
        return self._gradient(x)[variable, value, torch.arange(len(x), device=x.device)[:, None]]

    def _gradient(self, x: Tensor) -> Tensor:
        """(variables, values, n): p(x with that value) / p(x)."""
        with torch.inference_mode(False), torch.enable_grad():
            evidence = self._evidence(x).clone().requires_grad_()
            return torch.autograd.grad(self._polynomial(evidence).sum(), evidence)[0]

    def _evidence(self, x: Tensor) -> Tensor:
        """(variables, values, n): one-hot, or all ones where the value is missing or unseen."""
        values = torch.arange(self.tables.logits.shape[3], device=x.device)[:, None]
        hot = x.T[:, None] == values
        hot = (hot | (x.isnan() | self.changes.unseen(x)).T[:, None]) & (
            values < self.sizes[:, None, None]
        )
        return hot.double()

    def _polynomial(self, evidence: Tensor) -> Tensor:
        """Its logarithm: (n,). All trees pass their messages up together, a level at a time."""
        tables = self.tables().double().clamp_min(NEARLY_ZERO).flatten(0, 1)
        levels = self.nodes.split(self.level_sizes)
        parents = self.above.split(self.level_sizes[1:])
        below = evidence.new_zeros(len(levels[-1]), *evidence.shape[1:])
        for depth in reversed(range(len(levels))):
            peak, nodes = below.detach().amax(1, keepdim=True), levels[depth]
            inputs = (below - peak).clamp_min(-300).exp() * evidence[nodes % self.variables]
            messages = (tables[nodes] @ inputs).log() + peak
            if depth:
                below = messages.new_zeros(len(levels[depth - 1]), *messages.shape[1:])
                below = below.index_add(0, parents[depth - 1], messages)
        return torch.logsumexp(messages[:, 0] + self.shares().double().log()[:, None], 0)

    def _entries(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        """Each complete row's leaf, and where its factors stand in the flattened tables."""
        width, variable = self.tables.logits.shape[3], torch.arange(self.variables).to(codes)
        ruled_out = (~self.tables.allowed).flatten(1).T.float()
        leaf = functional.embedding_bag(variable * width + codes, ruled_out, mode="sum").argmin(1)
        above = codes.gather(1, self.parent[leaf]).masked_fill(self._is_root()[leaf], 0)
        return leaf, ((leaf[:, None] * self.variables + variable) * width + above) * width + codes

    def _is_root(self) -> Tensor:
        return self.parent == torch.arange(self.variables, device=self.parent.device)
