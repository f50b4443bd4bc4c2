"""The proofs on rows of the caller's own, outside any sweep."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from pcbench.attacks.closest import closest_points, count_of, ends_of, levels_of, norm_of, rules_of
from pcbench.circuits.circuit import Circuit
from pcbench.data.threat import Units
from pcbench.models.base import Model, Rows, frozen
from pcbench.proofs.bracket import NO_PROOF, Proof, Prover
from pcbench.proofs.worst_case import Search, WorstCase, has_worst_case

STARTS = 512  # drawn from the model, where the caller has no rows to start from
ROOM = 3  # how far an unbounded search may go beyond the rows that it knows


@torch.inference_mode(False)
def certify(
    model: Model,
    x: Rows,
    norm: str,
    h: int,
    fixed: Sequence[str],
    units: Units,
    bounds: Rows | None,
    reference: Rows | None,
    passes: int,
    limit: int,
) -> Proof:
    if not isinstance(model, Circuit):
        raise ValueError(NO_PROOF)
    if model.classes < 2:
        raise ValueError("certify needs a classifier. For a density, use pcbench.worst_case.")
    if norm not in ("l2", "linf", "l0") or passes < 1 or limit < 1:
        raise ValueError("norm must be 'l2', 'linf' or 'l0', and passes and limit at least 1.")
    rows, levels = _rows(model, x), levels_of(model)
    if not len(rows):
        raise ValueError("x needs at least one row.")
    if not any(bool(own) == (norm == "l0") for own in levels):
        other = "'l2' or 'linf'" if norm == "l0" else "'l0', which counts changes"
        raise ValueError(f"This model has no column for norm={norm!r}. Choose {other}.")
    ends = _bounds(model, rows, bounds)
    prover = Prover(model, rules_of(model, fixed, units, ends), passes)
    with frozen(model):
        y = model(rows).argmax(1)
        if norm == "l0":
            return prover.changes(rows, y, limit)
        starts = _starts(model, reference, ends)
        room = ends_of(torch.cat([rows, starts])) + rows.new_tensor([[-ROOM], [ROOM]])
        if ends is not None:
            room = torch.where(prover.rules.discrete | ends.isinf(), room, ends)
        found = closest_points(model, rows, starts, prover.rules, room, norm_of(norm), count_of(h))
        return prover.numbers(rows, y, found, ends, norm_of(norm), h)


@torch.inference_mode(False)
def worst_case(
    model: Model,
    x: Rows,
    y: Rows | None,
    h: int,
    steps: int,
    branchings: int,
    fixed: Sequence[str],
    eps: float | None,
    norm: str,
    units: Units,
    bounds: Rows | None,
) -> WorstCase:
    if not has_worst_case(model):
        raise ValueError(
            "worst_case needs a circuit over binary variables, or one with latent variables whose "
            "leaves are not binned. Of an estimator, pass its model_."
        )
    if steps < 1 or branchings < 0:
        raise ValueError("branchings must be at least 0, and steps at least 1.")
    if not all(levels_of(model)) and (eps is None or not 0 <= eps < torch.inf):
        raise ValueError("This model has continuous variables. Say how far they may move: eps=0.3.")
    x, y = (
        _rows(model, x),
        y if y is None else torch.tensor(np.asarray(y.cpu() if isinstance(y, Tensor) else y)),
    )
    ends = _bounds(model, x, bounds)
    rules = rules_of(model, fixed, units, ends)
    return Search(rules, count_of(h), steps, branchings, eps or 0.0, norm_of(norm), ends)(
        model, x, y
    )


def _rows(model: Model, x: Rows) -> Tensor:
    """A proof moves a whole number by whole steps, so it must be one to begin with."""
    rows, columns = model.as_rows(x).detach().clone(), model.preprocessing
    raw, scale = columns.unscaled(rows.cpu()), np.array(columns.scale)
    rounded = np.abs(raw - raw.round()) > 1e-3 + 1e-6 * np.abs(rows.cpu().numpy()) * scale
    for name, kind, wrong in zip(
        columns.column_names(), columns.kinds, rounded.any(0), strict=False
    ):
        if kind == "whole" and wrong:
            raise ValueError(
                f"Column {name!r} had only whole numbers in training, and x has a fraction there. "
                "To treat it as real, train with that name in dataset.continuous."
            )
    return rows


def _bounds(model: Model, rows: Tensor, bounds: Rows | None) -> Tensor | None:
    if bounds is None:
        return None
    ends = (bounds if isinstance(bounds, Tensor) else torch.tensor(np.asarray(bounds))).to(rows)
    if ends.shape not in ((2,), (2, model.variables)):
        raise ValueError(f"bounds must be two numbers, or two rows of {model.variables}.")
    ends, numbers = (
        ends.view(2, -1).expand(2, model.variables),
        rows.new_tensor(levels_of(model)) == 0,
    )
    if ends.isnan().any() or (((rows < ends[0]) | (rows > ends[1])) & numbers).any():
        raise ValueError(
            "x lies outside the bounds. Like x, they are in the model's units: "
            "model.preprocessing.transform converts two raw rows."
        )
    return ends


def _starts(model: Circuit, reference: Rows | None, ends: Tensor | None) -> Tensor:
    if reference is None:
        labels = torch.arange(STARTS, device=model.device) % model.classes
        starts = model.sample(STARTS, labels, torch.Generator(model.device).manual_seed(0))
    elif not len(starts := model.as_rows(reference).detach()):
        raise ValueError("reference needs at least one row.")
    numbers = starts.new_tensor(levels_of(model)) == 0
    return starts if ends is None else starts.clamp(*ends).where(numbers, starts)
