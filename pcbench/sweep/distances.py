"""The metrics of a classifier under norm-bounded attacks."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pcbench.attacks.incomplete import run_on_observed
from pcbench.attacks.norm_bounded import Attack, Verified, closest_of, rows_to_attack
from pcbench.attacks.threat import Anchors, Threat
from pcbench.data.dataset import Dataset
from pcbench.density import Density
from pcbench.model import Model
from pcbench.sweep.bench import Bench
from pcbench.sweep.components.base import Outcome
from pcbench.sweep.measure import attacked_rows, finite
from pcbench.sweep.scores import DETECTION, classification_scores, detection_auroc
from pcbench.weak_attacks import black_box_warning

RADII = tuple(0.025 * 2**step for step in range(9))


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
    clean_logits = finite(model(test.x))
    correct = clean_logits.argmax(1).numpy() == labels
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
        verified = run_on_observed(attack, model, x, y, threat)
        return {name: values.cpu().numpy() for name, values in verified._asdict().items()}

    results = {}
    for name, attack in attacks.items():
        arrays = bench.in_batches(name, indices, attack.batch_size, partial(run, attack))
        results[name] = Verified(**{key: torch.from_numpy(v) for key, v in arrays.items()})
    best = closest_of(list(results.values()))
    outcome = _summary(best, float(correct.mean()))
    outcome |= Outcome(samples=attacked_rows(test, indices, best.x_adv.numpy()))
    outcome |= _scores(model, clean_logits, torch.from_numpy(labels), indices, best)
    minimises = any(attack.minimises for attack in attacks.values())
    if minimises:
        curve = {r: correct.mean() * float((best.distance > r).double().mean()) for r in RADII}
        outcome |= Outcome({f"distance/accuracy_at_{r:g}": float(a) for r, a in curve.items()})
    if len(results) > 1:
        outcome |= _members({name: r.distance.double().numpy() for name, r in results.items()})
    if minimises and best.distance.isinf().any():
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


def _scores(
    model: Model, clean: Tensor, y: Tensor, indices: NDArray[np.int64], result: Verified
) -> Outcome:
    """As for the accuracy, a wrong row stays as it is, and the sample stands for all right ones."""
    logits, wrong = finite(model(result.x_adv)), clean.argmax(1) != y
    stands_for = torch.full(
        (len(indices),), int((~wrong).sum()) / len(indices), dtype=torch.float64
    )
    metrics = classification_scores(
        "attacked",
        torch.cat([logits, clean[wrong]]),
        torch.cat([y[indices], y[wrong]]),
        torch.cat([stands_for, torch.ones(int(wrong.sum()))]),
    )
    fooled = result.distance.isfinite()
    if isinstance(model, Density) and fooled.any():
        metrics[DETECTION] = detection_auroc(clean[indices][fooled], logits[fooled])
    return Outcome(metrics)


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
