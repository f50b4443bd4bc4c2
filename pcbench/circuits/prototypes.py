"""The shallow circuit whose proof is tight: for each class, a mixture of tied leaves."""

import torch
from torch import Tensor

from pcbench.circuits import start
from pcbench.circuits.circuit import choose
from pcbench.circuits.latent import LatentCircuit
from pcbench.circuits.leaves import Family
from pcbench.circuits.sums import SumWeights
from pcbench.circuits.tied import LimitedLeaves
from pcbench.models.density import log_sum_exp
from pcbench.models.precision import full_precision


class Prototypes(LatentCircuit):
    """One leaf region holds the `units` of the first class, then the second's, and so on."""

    cpu_chunk = 512

    def __init__(self, variables: int, units: int, classes: int, family: Family) -> None:
        super().__init__(variables, classes)
        self.add_leaves(family, [tuple(range(variables))], classes * units)
        self.shares = SumWeights(classes, units, spread=0.0)
        self.prior = SumWeights(classes, spread=0.0)

    @torch.no_grad()
    def initialise(self, x: Tensor, y: Tensor | None, nudged: bool = True) -> None:
        """Each unit starts near a row of its class, and no two near the same while rows last."""
        units, labels = self.shares.logits.shape[1], torch.zeros(len(x)) if y is None else y
        rows = []
        for label in range(self.classes):
            (own,) = ((labels == label) | ~(labels == label).any()).nonzero(as_tuple=True)
            rows.append(own[torch.randperm(len(own))[torch.arange(units) % len(own)]])
        owners = torch.arange(self.classes).repeat_interleave(units)
        self.leaves.initialise(x, y, owners[None], torch.cat(rows)[None], nudged)
        if y is not None:
            self.prior.logits.copy_(start.log_frequencies(y, self.classes))

    def become_naive_bayes(self, x: Tensor, y: Tensor | None) -> bool:
        """As near as tied leaves come to it."""
        self.initialise(x, y, nudged=False)
        return True

    def log_weights(self) -> Tensor:
        """(classes, units)."""
        log_weights: Tensor = self.shares().log() + self.prior().log()[:, None]
        return log_weights

    def upward(self, leaf_log_values: Tensor) -> Tensor:
        return log_sum_exp(self._weighted(leaf_log_values), 1).T

    def draw_leaves(
        self, leaf_log_values: Tensor, y: Tensor, generator: torch.Generator | None
    ) -> tuple[Tensor, Tensor]:
        own = self._weighted(leaf_log_values)[y, :, torch.arange(len(y), device=y.device)]
        unit = (y * own.shape[1] + choose(own.softmax(1), generator))[:, None]
        return torch.zeros_like(unit), unit

    @torch.no_grad()
    def flipped_logits(self, x: Tensor) -> Tensor:
        """No two classes share a unit, so one product serves them all."""
        if not (self.binary and isinstance(self.leaves, LimitedLeaves)):
            return super().flipped_logits(x)
        with full_precision(x.device):
            weighted = self._weighted(self._leaf_log_values(x))
            odds = torch.unflatten(self.leaves.flip_odds()[0], 0, weighted.shape[:2])
            on, off = torch.unflatten(odds.mT @ weighted.softmax(1), 1, (-1, 2)).unbind(2)
        ratios = on.lerp(off, x.T).log_().masked_fill_(x.T.isnan(), 0)
        return (ratios + log_sum_exp(weighted, 1)[:, None]).permute(2, 1, 0)

    def _weighted(self, leaf_log_values: Tensor) -> Tensor:
        """(classes, units, n)."""
        weights = self.log_weights()
        return torch.unflatten(leaf_log_values[0], 0, weights.shape) + weights[..., None]
