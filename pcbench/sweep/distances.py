"""The metrics of a classifier under norm-bounded attacks."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

from pcbench.attacks.norm_bounded import Attack, Verified, closest_of, rows_to_attack, run_verified
from pcbench.attacks.threat import Anchors, Threat
from pcbench.data.dataset import Dataset
from pcbench.model import Model
from pcbench.sweep.bench import Bench
from pcbench.sweep.components.base import Outcome
from pcbench.sweep.measure import attacked_rows, predictions
from pcbench.weak_attacks import black_box_warning


def attack_classifier(
    model: Model,
    data: Dataset,
    bench: Bench,
    attacks: Mapping[str, Attack],
    norm: float,
    samples: int,
) -> Outcome:
    test, labels = data.test, data.test.y
    assert labels is not None
    correct = predictions(model, test.x) == labels
    indices = rows_to_attack(labels, correct, samples, bench.seed)
    if len(indices) == 0:
        return Outcome(
            {"attack/samples": 0, "attacked/accuracy": 0.0},
            {**attacked_rows(test, indices, test.x[:0]), "distance": np.empty(0)},
            ["No test row is classified correctly; none was attacked."],
        )
    anchors = Anchors(model, torch.from_numpy(data.train.x))
    threat = Threat(norm, model.as_rows(data.bounds), anchors, bench.seed)

    def run(attack: Attack, rows: NDArray[np.int64]) -> dict[str, NDArray[np.generic]]:
        x, y = model.as_rows(test.x[rows]), torch.from_numpy(labels[rows]).to(model.device)
        verified = run_verified(attack, model, x, y, threat)
        return {name: values.cpu().numpy() for name, values in verified._asdict().items()}

    results = {}
    for name, attack in attacks.items():
        arrays = bench.in_batches(name, indices, attack.batch_size, partial(run, attack))
        results[name] = Verified(**{key: torch.from_numpy(v) for key, v in arrays.items()})
    best = closest_of(list(results.values()))
    outcome = _summary(best, float(correct.mean()))
    outcome |= Outcome(samples=attacked_rows(test, indices, best.x_adv.numpy()))
    if len(results) > 1:
        outcome |= _members({name: r.distance.double().numpy() for name, r in results.items()})
    if any(attack.minimises for attack in attacks.values()) and best.distance.isinf().any():
        failed = f"{int(best.distance.isinf().sum())} of {len(indices)} attacked rows"
        outcome |= Outcome(warnings=[f"No adversarial example found for {failed}."])
    return outcome


def _summary(result: Verified, clean_accuracy: float) -> Outcome:
    distance = result.distance.double().numpy()
    success = np.isfinite(distance)
    metrics = {
        "attack/seconds": float(result.seconds.double().sum()),
        "attack/samples": len(distance),
        # Over the whole split, like clean/accuracy: a row that was wrong to begin with stays so.
        "attacked/accuracy": clean_accuracy * float(1 - success.mean()),
        "attacked/loss": float(result.loss.double().mean()),
        "attack/success_rate": float(success.mean()),
        "attack/queries": float(result.queries.double().mean()),
        "attack/vanished_gradients": float(result.vanished.double().mean()),
        "distance/mean": _mean_of_successes(distance),
        "distance/median": float(np.median(distance)),
    }
    samples = {name: values.numpy() for name, values in result._asdict().items()}
    warning = (
        f"The gradient vanishes on {int(result.vanished.sum())} of {len(distance)} attacked rows, "
        "so an attack that only follows it overstates this model's robustness."
    )
    return Outcome(
        metrics,
        samples | {"distance": distance, "success": success},
        [warning] if result.vanished.any() else [],
    )


def _members(distances: Mapping[str, NDArray[np.float64]]) -> Outcome:
    metrics = {}
    for name, distance in distances.items():
        metrics[f"distance/mean_{name}"] = _mean_of_successes(distance)
        metrics[f"attack/success_rate_{name}"] = float(np.isfinite(distance).mean())
    warning = black_box_warning(distances)
    samples = {f"distance_{name}": distance for name, distance in distances.items()}
    return Outcome(metrics, samples, [warning] if warning else [])


def _mean_of_successes(distance: NDArray[np.float64]) -> float:
    successes = distance[np.isfinite(distance)]
    return float(successes.mean()) if len(successes) else math.inf
