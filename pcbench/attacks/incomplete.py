"""Attack rows that miss values, or have some that may not move. To an attack, a gap is a zero that
cannot move and that the model ignores. So it can neither fill a gap nor be misled by one, and the
columns keep their places."""

import torch
from torch import Tensor
from torch.nn import functional

from pcbench.attacks.norm_bounded import Attack, Verified, run_verified
from pcbench.attacks.threat import Anchors, Threat
from pcbench.models.base import Model, Rows

ANCHORS_PER_PATTERN = 512  # they are classified anew for each
# A gap where nothing may move anyway travels with its row as this, so rows can share a batch.
GAP = -(2.0**20)


class _View(Model):
    """Another model, in the threat's units. Its `pinned` variables always have their `values`, and
    only the `free` ones have a gradient."""

    def __init__(
        self, whole: Model, unit: Tensor, free: Tensor, pinned: Tensor, values: Tensor
    ) -> None:
        super().__init__(whole.variables, whole.classes)
        self.whole, self.unit, self.free, self.pinned, self.values = (
            whole,
            unit,
            free,
            pinned,
            values,
        )
        self.train(whole.training)

    def forward(self, x: Rows) -> Tensor:
        logits: Tensor = self.whole(self.rows(self.as_rows(x)))
        return logits

    def may_miss_values(self, rows: Tensor) -> bool:
        return True  # what `vetted` tells the whole model

    def rows(self, x: Tensor) -> Tensor:
        still = x.detach().masked_fill(x == GAP, torch.nan)
        return torch.where(self.pinned, self.values, (x * self.unit).where(self.free, still))


def run_on_observed(
    attack: Attack, model: Model, x: Tensor, y: Tensor, threat: Threat, unit: Tensor | None = None
) -> Verified:
    """`run_verified`, for each group of rows that can share a view of the model."""
    marks = x.isnan()
    if threat.free is not None and attack.masks:
        marks &= threat.free
    elif threat.free is not None:
        marks = torch.cat([marks, x.nan_to_num() * ~threat.free], 1)
    patterns, pattern_of = marks.unique(dim=0, return_inverse=True)
    groups = [(pattern_of == index).nonzero()[:, 0] for index in range(len(patterns))]
    results = [_run_pattern(attack, model, x[rows], y[rows], threat, unit) for rows in groups]
    order = torch.cat(groups).argsort()
    return Verified(*(torch.cat(parts)[order] for parts in zip(*results, strict=True)))


def _run_pattern(
    attack: Attack, model: Model, x: Tensor, y: Tensor, threat: Threat, unit: Tensor | None
) -> Verified:
    masked = threat.free if attack.masks else None
    missing = x[0].isnan() if masked is None else x[0].isnan() & masked
    free = ~missing if threat.free is None else threat.free & ~missing
    if unit is None and free.all():
        return run_verified(attack, model, x, y, threat)
    if not free.any():
        loss = functional.cross_entropy(model(x), y, reduction="none")
        zero = torch.zeros_like(loss)
        return Verified(x, zero + torch.inf, y, loss, zero, zero, zero.bool())
    unit = torch.ones_like(x[0]) if unit is None else unit.where(free, 1)
    pinned, shown = missing if attack.masks else ~free, (x / unit).nan_to_num()
    bounds = threat.bounds / unit
    if masked is not None:
        shown, bounds[0] = shown.masked_fill(x.isnan() & ~masked, GAP), bounds[0].where(masked, GAP)
    view = _View(model, unit, free, pinned, x[0])
    anchors = threat.anchors.rows[: ANCHORS_PER_PATTERN if pinned.any() else None] / unit
    seen = Threat(
        threat.norm,
        bounds.where(~pinned, shown[0]),
        # Where they differ from row to row, `starts` fills in each row's own values.
        Anchors(view, anchors.where(free, shown[0])),
        threat.seed,
        None if masked is None else free,
    )
    result = run_verified(attack, view, shown, y, seen)
    return result._replace(x_adv=view.rows(result.x_adv).where(result.x_adv != shown, x))
