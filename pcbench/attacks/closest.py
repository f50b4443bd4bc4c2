"""`min_norm` on rows of the caller's own, outside any sweep."""

import torch

from pcbench.attacks.incomplete import run_on_observed
from pcbench.attacks.min_norm import min_norm
from pcbench.attacks.norm_bounded import Attack, Verified
from pcbench.attacks.norms import NORMS
from pcbench.attacks.threat import Anchors, Threat
from pcbench.models.base import Model, Rows, frozen


def closest_adversarial(model: Model, x: Rows, reference: Rows, norm: str) -> Verified:
    if model.classes < 2 or getattr(model, "binary", False):
        raise ValueError("closest_adversarial needs a classifier over continuous variables.")
    if norm not in NORMS:
        raise ValueError("norm must be 'l2' or 'linf'.")
    rows, others = model.as_rows(x).detach(), model.as_rows(reference).detach()
    if not (len(rows) and len(others)):
        raise ValueError("x and reference each need at least one row.")
    every = torch.cat([rows, others])
    bounds = torch.stack(
        [every.nan_to_num(torch.inf).amin(0), every.nan_to_num(-torch.inf).amax(0)]
    )
    attack = Attack(min_norm, batch_size=32, minimises=True)
    with frozen(model):
        threat = Threat(NORMS[norm], bounds, Anchors(model, others))
        results = [
            run_on_observed(attack, model, batch, model(batch).argmax(1), threat)
            for batch in rows.split(attack.batch_size)
        ]
    return Verified(*map(torch.cat, zip(*results, strict=True)))
