"""A threat, and `min_norm` under it, for rows of the caller's own, outside any sweep."""

import operator
from collections.abc import Sequence

import torch
from torch import Tensor

from pcbench.attacks.min_norm import min_norm
from pcbench.attacks.norm_bounded import Attack, Verified
from pcbench.attacks.norms import NORMS
from pcbench.attacks.rules import Rules
from pcbench.attacks.threat import Anchors, Threat
from pcbench.attacks.whole_threat import run_under
from pcbench.data.threat import Units, places_of, unit_sizes
from pcbench.errors import InvalidCellError
from pcbench.models.base import Model, Rows, frozen


def closest_adversarial(
    model: Model, x: Rows, reference: Rows, norm: str, h: int, fixed: Sequence[str], units: Units
) -> Verified:
    if model.classes < 2 or all(levels_of(model)):
        raise ValueError("closest_adversarial needs a classifier over continuous variables.")
    rows, others = model.as_rows(x).detach(), model.as_rows(reference).detach()
    if not (len(rows) and len(others)):
        raise ValueError("x and reference each need at least one row.")
    rules, bounds = (
        rules_of(model, fixed, units, ends_of(others)),
        ends_of(torch.cat([rows, others])),
    )
    return closest_points(model, rows, others, rules, bounds, norm_of(norm), count_of(h))


def closest_points(
    model: Model, x: Tensor, starts: Tensor, rules: Rules, bounds: Tensor, norm: float, h: int
) -> Verified:
    attack, h = (
        Attack(min_norm, batch_size=32, minimises=True, masks=True),
        h * bool(len(rules.changes)),
    )
    with frozen(model):
        threat = Threat(norm, bounds, Anchors(model, starts))
        results = [
            run_under(rules, h, attack, model, batch, model(batch).argmax(1), threat)
            for batch in x.split(attack.batch_size)
        ]
    return Verified(*map(torch.cat, zip(*results, strict=True)))


def rules_of(model: Model, fixed: Sequence[str], units: Units, ends: Tensor | None) -> Rules:
    """`ends` (2, variables) is the range that units="range" means."""
    if units == "range" and (ends is None or ends.diff(dim=0).isposinf().any()):
        raise ValueError("units='range' needs bounds, and they must be finite.")
    columns, binary = model.preprocessing, getattr(model, "binary", False)
    ends = torch.zeros(2, model.variables) if ends is None else ends
    try:
        sizes = unit_sizes(units, columns, ends.cpu().numpy(), binary)
        places = places_of([fixed] if isinstance(fixed, str) else fixed, columns)
    except InvalidCellError as error:
        raise ValueError(str(error).removeprefix("threat.")) from None
    return Rules(columns, binary, places, sizes, model.device, levels_of(model))


def levels_of(model: Model) -> tuple[int, ...]:
    return model.column_levels or model.preprocessing.levels(getattr(model, "binary", False))


def ends_of(rows: Tensor) -> Tensor:
    return torch.stack([rows.nan_to_num(torch.inf).amin(0), rows.nan_to_num(-torch.inf).amax(0)])


def norm_of(name: str) -> float:
    if name not in NORMS:
        raise ValueError("norm must be 'l2' or 'linf'.")
    return NORMS[name]


def count_of(h: int) -> int:
    if operator.index(h) < 0:
        raise ValueError("h must be at least 0.")
    return h
