"""`min_norm` on rows of the caller's own, outside any sweep."""

import operator
from collections.abc import Sequence

import torch

from pcbench.attacks.min_norm import min_norm
from pcbench.attacks.norm_bounded import Attack, Verified
from pcbench.attacks.norms import NORMS
from pcbench.attacks.rules import Rules
from pcbench.attacks.threat import Anchors, Threat
from pcbench.attacks.whole_threat import run_under
from pcbench.data.dataset import value_range
from pcbench.data.threat import Units, places_of, unit_sizes
from pcbench.errors import InvalidCellError
from pcbench.models.base import Model, Rows, frozen


def closest_adversarial(
    model: Model, x: Rows, reference: Rows, norm: str, h: int, fixed: Sequence[str], units: Units
) -> Verified:
    columns, binary = model.preprocessing, getattr(model, "binary", False)
    if model.classes < 2 or all(columns.levels(binary)):
        raise ValueError("closest_adversarial needs a classifier over continuous variables.")
    if operator.index(h) < 0:
        raise ValueError("h must be at least 0.")
    if norm not in NORMS:
        raise ValueError("norm must be 'l2' or 'linf'.")
    rows, others = model.as_rows(x).detach(), model.as_rows(reference).detach()
    if not (len(rows) and len(others)):
        raise ValueError("x and reference each need at least one row.")
    every = torch.cat([rows, others])
    bounds = torch.stack(
        [every.nan_to_num(torch.inf).amin(0), every.nan_to_num(-torch.inf).amax(0)]
    )
    try:
        sizes = unit_sizes(units, columns, value_range(others.cpu().numpy(), shared=False), binary)
        places = places_of([fixed] if isinstance(fixed, str) else fixed, columns)
    except InvalidCellError as error:
        raise ValueError(str(error).removeprefix("threat.")) from None
    rules = Rules(columns, binary, places, sizes, rows.device)
    h *= bool(len(rules.changes))
    attack = Attack(min_norm, batch_size=32, minimises=True, masks=True)
    with frozen(model):
        threat = Threat(NORMS[norm], bounds, Anchors(model, others))
        results = [
            run_under(rules, h, attack, model, batch, model(batch).argmax(1), threat)
            for batch in rows.split(attack.batch_size)
        ]
    return Verified(*map(torch.cat, zip(*results, strict=True)))
