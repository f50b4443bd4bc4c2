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
    from pcbench.proofs.worst_case import WorstCase

__all__ = [
    "CircuitClassifier",
    "CircuitDensity",
    "PcbenchError",
    "closest_adversarial",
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
    """Open a stored model: on the CPU, in eval mode, with frozen parameters.

    A model of your own class needs `config_dir`, the folder that holds that class.
    """
    from pcbench.models.stored import load_model
    from pcbench.runtime.plugins import use_folder

    if config_dir is not None:
        use_folder(config_dir)
    return load_model(path)


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Store a model, such as an estimator's `model_`, for `load` in this or any later release."""
    from pcbench.models.stored import save_model

    save_model(model, path)


def results(folder: str | os.PathLike[str], summary: bool = False) -> pd.DataFrame:
    """The table of `results.csv`, with a row for each cell under `folder`.

    With `summary`, that of `summary.csv`: each metric's mean and 95% interval over the seeds.
    """
    from pcbench.report.overview import comparison, tidy
    from pcbench.results import best_attack, cells

    found = cells.read_cells(Path(folder))
    if summary:
        joined, _ = best_attack.best_attacks(found)
        return tidy.summary_table(comparison.panels([*joined, *found]))
    return tidy.cell_table(found, Path(folder))


def worst_case(
    model: Model, x: Rows, h: int, steps: int = 4, branchings: int = 32, fixed: Sequence[str] = ()
) -> WorstCase:
    """For each binary row of x, the least likely point within h flips, with a proven bound.

    Exact for cutset networks and Chow-Liu trees. For other circuits, more Frank-Wolfe `steps`
    and more `branchings` narrow the gap between `found` and `bound`. The columns that `fixed`
    names are not flipped.
    """
    from pcbench.proofs import worst_case as search

    return search.worst_case(model, x, h, steps, branchings, search.all_but(fixed, model))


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
