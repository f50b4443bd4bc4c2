"""Attack rows that miss values. To an attack, a gap is a zero that cannot move and that the model
ignores. So it can neither fill a gap nor be misled by one, and the columns keep their places."""

from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from pcbench.attacks.norm_bounded import Attack, Verified, run_verified
from pcbench.attacks.threat import Anchors, Threat
from pcbench.models.base import Model, Rows

ANCHORS_PER_PATTERN = 512  # they are classified anew for each


class _WithGaps(Model):
    """Another model, to which some variables are always missing."""

    def __init__(self, whole: Model, missing: Tensor) -> None:
        super().__init__(whole.variables, whole.classes)
        self.whole, self.missing = whole, missing
        self.train(whole.training)

    def forward(self, x: Rows) -> Tensor:
        logits: Tensor = self.whole(self.with_gaps(self.as_rows(x)))
        return logits

    def may_miss_values(self, rows: Tensor) -> bool:
        return True  # what `vetted` tells the whole model

    def with_gaps(self, x: Tensor) -> Tensor:
        return x.masked_fill(self.missing, torch.nan)


def run_on_observed(attack: Attack, model: Model, x: Tensor, y: Tensor, threat: Threat) -> Verified:
    """`run_verified`, for each pattern of missing values in turn."""
    patterns, pattern_of = x.isnan().unique(dim=0, return_inverse=True)
    groups = [(pattern_of == index).nonzero()[:, 0] for index in range(len(patterns))]
    results = [
        _run_pattern(attack, model, x[rows], y[rows], threat, missing)
        for missing, rows in zip(patterns, groups, strict=True)
    ]
    order = torch.cat(groups).argsort()
    return Verified(*(torch.cat(parts)[order] for parts in zip(*results, strict=True)))


def _run_pattern(
    attack: Attack, model: Model, x: Tensor, y: Tensor, threat: Threat, missing: Tensor
) -> Verified:
    if not missing.any():
        return run_verified(attack, model, x, y, threat)
    if missing.all():
        loss = functional.cross_entropy(model(x), y, reduction="none")
        zero = torch.zeros_like(loss)
        return Verified(x, zero + torch.inf, y, loss, zero, zero, zero.bool())
    view = _WithGaps(model, missing)
    anchors = Anchors(view, threat.anchors.rows[:ANCHORS_PER_PATTERN].masked_fill(missing, 0))
    pinned = replace(threat, bounds=threat.bounds.masked_fill(missing, 0), anchors=anchors)
    result = run_verified(attack, view, x.masked_fill(missing, 0), y, pinned)
    return result._replace(x_adv=view.with_gaps(result.x_adv))
