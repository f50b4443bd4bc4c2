"""Compare the adversarial distances of two modes of one model, row by row."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcbench.report.statistics import Estimate
from pcbench.report.studies.study import Study
from pcbench.report.warnings import span
from pcbench.results.distances import on_shared_rows

Place = Mapping[str, Any]

DEPTH, TRAIN_ROWS = "model.depth", "dataset.train_rows"
# With a mode, these name one trained model.
MODEL = ("dataset", "model", DEPTH, TRAIN_ROWS, "seed")
THREAT = ("attack", "norm")
DECIMALS = 5  # beyond them, a difference is float32's rounding, which a t-test must not see


def pairing(study: Study) -> str:
    """What a reader must know of any comparison of distances."""
    text = "Two models are compared on the attacked rows that both get right and are fooled on."
    if any(eps is not None for (eps,) in study.grid("attack.eps")):
        text += " Under a budget those all lie about eps away: compare success rates instead."
    if floors := sorted(f for (f,) in study.grid("model.min_variance") if f is not None):
        text += f" The comparison depends on the leaves' variance floor: {span(floors)}."
    return text


def paired_distances(
    study: Study, place: Place, first: str, second: str
) -> NDArray[np.float64] | None:
    """(2, rows) for these two modes, or None unless both cells have finished."""
    one, other = (study.only(**{**place, "mode": mode}) for mode in (first, second))
    if one is None or other is None:
        return None
    both = on_shared_rows(study.distances(one), study.distances(other))
    return both[:, np.isfinite(both).all(0)]


def over_rows(study: Study, place: Place, first: str, second: str) -> Estimate | None:
    """How much farther the examples against one model in mode `first` lie than in `second`."""
    both = paired_distances(study, place, first, second)
    return None if both is None else Estimate.of((both[0] - both[1]).round(DECIMALS))


def over_models(study: Study, place: Place, first: str, second: str) -> Estimate:
    """The same, where each model within `place` counts as one value."""
    models = study.places(*MODEL, *THREAT, **place)
    estimates = (over_rows(study, model, first, second) for model in models)
    return Estimate.of([estimate.mean for estimate in estimates if estimate and estimate.count])


def model_values(study: Study, metric: str, place: Place) -> list[float]:
    """The metric of each finished model within `place`, which must name a mode."""
    names = (study.only(**{**place, **model}) for model in study.places(*MODEL, **place))
    metrics = (study.records[name].metrics for name in names if name is not None)
    return [own[metric] for own in metrics if metric in own]
