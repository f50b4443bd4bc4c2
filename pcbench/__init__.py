"""Measure and improve the robustness of probabilistic circuits."""

from __future__ import annotations

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pcbench.errors import PcbenchError

if TYPE_CHECKING:
    from collections.abc import Sequence

    import pandas as pd

    from pcbench.attacks.norm_bounded import Verified
    from pcbench.data.threat import Units
    from pcbench.estimators import CircuitClassifier, CircuitDensity
    from pcbench.models.base import Model, Rows
    from pcbench.proofs.bracket import Proof
    from pcbench.proofs.worst_case import WorstCase

__all__ = [
    "CircuitClassifier",
    "CircuitDensity",
    "PcbenchError",
    "certify",
    "closest_adversarial",
    "convert",
    "load",
    "results",
    "save",
    "worst_case",
]
__version__ = "0.3.0"

# A folder's first import binds its name here. That must not replace the function `results`.
import_module("pcbench.results")


def __getattr__(name: str) -> Any:
    if name in ("CircuitClassifier", "CircuitDensity"):  # torch takes seconds to import
        return getattr(import_module("pcbench.estimators"), name)
    raise AttributeError(f"module 'pcbench' has no attribute {name!r}")


def load(path: str | os.PathLike[str], config_dir: str | os.PathLike[str] | None = None) -> Model:
    """Open a stored model, a PSDD, or the JSON of SparC or DeeProb-kit: on the CPU, in eval mode,
    with frozen parameters.

    A model of your own class needs `config_dir`, the folder that holds that class.
    """
    from pcbench.circuits.importers.files import open_model
    from pcbench.runtime.plugins import use_folder

    if config_dir is not None:
        use_folder(config_dir)
    return open_model(path)


def convert(circuit: object) -> Model:
    """A frozen copy of a circuit of cirkit, SPFlow, DeeProb-kit or PyJuice, or of the root of a
    `pcbench.graph`. It takes the same rows as the original."""
    from pcbench.circuits.importers import live

    return live.convert(circuit)


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Store a model, such as an estimator's `model_`, for `load` in this or any later release."""
    from pcbench.models.stored import save_model

    save_model(model, path)


def results(folder: str | os.PathLike[str], summary: bool = False) -> pd.DataFrame:
    """The table of `results.csv`, with a row for each cell under `folder`.

    With `summary`, that of `summary.csv`: each metric's mean and 95% interval over the seeds.
    """
    from pcbench.report.overview import comparison, tidy
    from pcbench.report.selection import tune
    from pcbench.results import best_attack, cells

    tuning = tune(cells.read_cells(Path(folder)))
    if summary:
        joined, _ = best_attack.best_attacks(tuning.reported)
        return tidy.summary_table(comparison.panels([*joined, *tuning.reported]))
    return tidy.cell_table(tuning.cells, Path(folder))


def worst_case(
    model: Model,
    x: Rows,
    h: int = 1,
    steps: int = 4,
    branchings: int = 32,
    fixed: Sequence[str] = (),
    *,
    y: Rows | None = None,
    eps: float | None = None,
    norm: str = "l2",
    units: Units = "std",
    bounds: Rows | None = None,
) -> WorstCase:
    """For each row of x, the least likely point found, with a proven bound: on log p(x), or with
    class indices `y` on log p(x, y). Up to h bits or categories change; numbers move by `eps`.

    Exact for cutset networks and Chow-Liu trees. For other circuits, more `steps` and, on bits,
    more `branchings` narrow the gap between `found` and `bound`. The other arguments are those of
    `certify`.
    """
    from pcbench.proofs import calls

    return calls.worst_case(model, x, y, h, steps, branchings, fixed, eps, norm, units, bounds)


def certify(
    model: Model,
    x: Rows,
    norm: str = "l2",
    *,
    h: int = 1,
    fixed: Sequence[str] = (),
    units: Units = "std",
    bounds: Rows | None = None,
    reference: Rows | None = None,
    passes: int = 200,
    limit: int = 5000,
) -> Proof:
    """For each row of x, a `radius` within which a circuit's prediction provably stands, and the
    closest point found with another: `x_adv`, at `distance`.

    "l2" and "linf" measure how far the numbers move while up to h bits or categories change; "l0"
    counts those changes alone. `fixed` and `units` are those of the command line's `threat`.
    `bounds` are two numbers or rows that no point lies beyond; without them, the proof holds for
    all numbers, though whole ones stay whole. The search starts from rows of `reference`, or else
    from samples of the model. `passes` and `limit` cap the work on a row.
    """
    from pcbench.proofs import calls

    return calls.certify(model, x, norm, h, fixed, units, bounds, reference, passes, limit)


def closest_adversarial(
    model: Model,
    x: Rows,
    reference: Rows,
    norm: str = "l2",
    h: int = 1,
    fixed: Sequence[str] = (),
    units: Units = "std",
) -> Verified:
    """For each row of x, the closest point that `min_norm` finds in another class.

    The search starts from rows of `reference`, such as the training rows, and stays within the
    range that each variable has in them and in x. It may change h bits or categories; `fixed`
    and `units` are those of the command line's `threat`.
    """
    from pcbench.attacks import closest

    return closest.closest_adversarial(model, x, reference, norm, h, fixed, units)
