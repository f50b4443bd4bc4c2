"""Classifiers under norm-bounded attacks. Each row keeps the closest result of all the attacks."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from pcbench.attacks.norm_bounded import Attack, Verified, closest_of
from pcbench.attacks.threat import Anchors, Threat
from pcbench.attacks.whole_threat import run_under
from pcbench.evaluation.outcome import Outcome, Samples
from pcbench.evaluation.pipeline import Indices, Protocol, Stage, bounds_for
from pcbench.evaluation.sampling import rows_to_attack
from pcbench.evaluation.scores import (
    DETECTION,
    accuracy,
    classification_scores,
    detection_auroc,
    logits_of,
)
from pcbench.models.density import Density
from pcbench.results.distances import black_box_warnings, mean_of_successes

DEFAULT_SAMPLES = 1000
RADII = tuple(0.025 * 2**step for step in range(9))


@dataclass
class Distances(Protocol):
    attacks: Mapping[str, Attack]
    norm: float
    h: int

    @cached_property
    def clean(self) -> Tensor:
        return logits_of(self.model, self.data.test.x)

    def rows(self) -> Indices:
        right = self.clean.argmax(1).numpy() == self.labels
        return rows_to_attack(self.labels, right, self.samples or DEFAULT_SAMPLES, self.bench.seed)

    def stages(self) -> Mapping[str, Stage]:
        anchors = Anchors(self.model, torch.from_numpy(self.data.train.x))
        threat = Threat(self.norm, bounds_for(self.model, self.data), anchors, self.bench.seed)

        def alter(attack: Attack, rows: Indices, _: torch.Generator) -> Samples:
            y = torch.from_numpy(self.labels[rows]).to(self.model.device)
            verified = run_under(self.rules, self.h, attack, self.model, self.x(rows), y, threat)
            return {name: values.cpu().numpy() for name, values in verified._asdict().items()}

        # Changes settle many rows at once, and later turns have few left.
        return {
            name: Stage(own.batch_size * (8 if self.h and own.masks else 1), partial(alter, own))
            for name, own in self.attacks.items()
        }

    def score(self, rows: Indices, found: Mapping[str, Samples]) -> Outcome:
        if not found:
            samples: Samples = {"x_adv": self.data.test.x[:0], "distance": np.empty(0)}
            warning = "No test row is classified correctly; none was attacked."
            return Outcome({"attacked/accuracy": 0.0}, samples, [warning])
        tensors = ({k: torch.from_numpy(v) for k, v in own.items()} for own in found.values())
        best = closest_of([Verified(**own) for own in tensors])
        outcome = self._summary(best) | Outcome(self._predictions(rows, best))
        return outcome | self._members(found) if len(found) > 1 else outcome

    def _summary(self, best: Verified) -> Outcome:
        distance = best.distance.double().numpy()
        success, clean = np.isfinite(distance), accuracy(self.clean, torch.from_numpy(self.labels))
        metrics = {
            # Over the whole split, like clean/accuracy: a row that was wrong already stays so.
            "attacked/accuracy": clean * float(1 - success.mean()),
            "attacked/loss": float(best.loss.double().mean()),
            "attack/success_rate": float(success.mean()),
            "attack/queries": float(best.queries.double().mean()),
            "attack/vanished_gradients": float(best.vanished.double().mean()),
            "distance/mean": mean_of_successes(distance),
            "distance/median": float(np.median(distance)),
        }
        of_all, warnings = f"of {len(distance)} attacked rows", []
        if vanished := int(best.vanished.sum()):
            warnings.append(
                f"The gradient vanishes on {vanished} {of_all}, so an attack that only follows it "
                "overstates this model's robustness."
            )
        if any(attack.minimises for attack in self.attacks.values()):
            for radius in RADII:
                standing = float((best.distance > radius).double().mean())
                metrics[f"distance/accuracy_at_{radius:g}"] = clean * standing
            if not success.all():
                warnings.append(f"No adversarial example found for {(~success).sum()} {of_all}.")
        samples = {name: values.numpy() for name, values in best._asdict().items()}
        return Outcome(metrics, samples | {"distance": distance, "success": success}, warnings)

    def _predictions(self, rows: Indices, best: Verified) -> dict[str, float]:
        """As for the accuracy, a wrong row stays as it is, and the sample stands for the others."""
        y, logits = torch.from_numpy(self.labels), logits_of(self.model, best.x_adv)
        wrong = self.clean.argmax(1) != y
        stands_for = torch.full((len(rows),), int((~wrong).sum()) / len(rows), dtype=torch.float64)
        metrics = classification_scores(
            "attacked",
            torch.cat([logits, self.clean[wrong]]),
            torch.cat([y[rows], y[wrong]]),
            torch.cat([stands_for, torch.ones(int(wrong.sum()))]),
        )
        fooled = best.distance.isfinite()
        if isinstance(self.model, Density) and fooled.any():
            metrics[DETECTION] = detection_auroc(self.clean[rows][fooled], logits[fooled])
        return metrics

    def _members(self, found: Mapping[str, Samples]) -> Outcome:
        distances = {name: own["distance"].astype(float) for name, own in found.items()}
        metrics = {}
        for name, distance in distances.items():
            metrics[f"distance/mean_{name}"] = mean_of_successes(distance)
            metrics[f"attack/success_rate_{name}"] = float(np.isfinite(distance).mean())
        blind = [name for name, attack in self.attacks.items() if attack.black_box]
        samples = {f"distance_{name}": distance for name, distance in distances.items()}
        return Outcome(metrics, samples, black_box_warnings(distances, blind))
