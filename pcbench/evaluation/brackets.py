"""Classifiers under a proof: each row gets a radius beside the closest point found."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import torch

from pcbench.attacks.norm_bounded import Verified
from pcbench.evaluation.distances import RADII, Distances
from pcbench.evaluation.outcome import Outcome, Samples
from pcbench.evaluation.pipeline import Indices, Stage, bounds_for
from pcbench.evaluation.scores import accuracy, cross_entropies
from pcbench.proofs.bracket import Prover
from pcbench.runtime.clock import clock

COUNTS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
BATCH = 256
TOLERANCE = 1 + 1e-5  # float32 may measure a point at the budget as just beyond it


@dataclass
class Brackets(Distances):
    """Without `eps`, only bits and categories change, and a distance is their number."""

    eps: float | None
    passes: int
    limit: int

    def stages(self) -> Mapping[str, Stage]:
        prover = Prover(
            self.model, self.rules, self.passes, self.h if self.eps is None else self.eps
        )
        searches = super().stages() if self.eps is not None else {}

        def alter(rows: Indices, stream: torch.Generator) -> Samples:
            x, y = self.x(rows), torch.from_numpy(self.labels[rows]).to(self.model.device)
            arrays: Samples = {}
            for size, search in searches.values():
                parts = [search(rows[at : at + size], stream) for at in range(0, len(rows), size)]
                arrays = {name: np.concatenate([own[name] for own in parts]) for name in parts[0]}
            start = clock(x.device)
            if arrays:
                found = Verified(
                    **{name: torch.from_numpy(own).to(x.device) for name, own in arrays.items()}
                )
                bounds = bounds_for(self.model, self.data)
                proof = prover.numbers(x, y, found, bounds, self.norm, self.h)
            else:
                proof = prover.changes(x, y, self.limit)
                logits, zero = self.model(proof.x_adv), torch.zeros_like(proof.radius)
                loss = cross_entropies(logits, y)
                found = Verified(
                    proof.x_adv, proof.distance, logits.argmax(1), loss, zero, zero, zero.bool()
                )
            seconds = np.full(len(rows), (clock(x.device) - start) / len(rows))
            arrays = {name: own.cpu().numpy() for name, own in found._asdict().items()}
            spent = {"seconds": arrays["seconds"] + seconds, "proof_seconds": seconds}
            return arrays | spent | {"radius": proof.radius.cpu().numpy()}

        return {"certify": Stage(BATCH, alter)}

    def score(self, rows: Indices, found: Mapping[str, Samples]) -> Outcome:
        if not found:
            return super().score(rows, found) | Outcome(
                {"certified/accuracy": 0.0}, {"radius": np.empty(0)}
            )
        arrays = dict(found["certify"])
        radius, seconds = arrays.pop("radius"), arrays.pop("proof_seconds")
        outcome, distance = (
            super().score(rows, {"certify": arrays}),
            arrays["distance"].astype(float),
        )
        metrics = {k: v for k, v in outcome.metrics.items() if "accuracy_at" not in k}
        clean = accuracy(self.clean, torch.from_numpy(self.labels))
        budgets = {"": self.h if self.eps is None else self.eps}
        budgets |= {f"_at_{own:g}": own for own in (COUNTS if self.eps is None else RADII)}
        for name, budget in budgets.items():
            standing = distance > budget * TOLERANCE
            metrics[f"{'distance' if name else 'attacked'}/accuracy{name}"] = clean * float(
                standing.mean()
            )
            metrics[f"certified/accuracy{name}"] = clean * float(
                (standing & (radius > budget)).mean()
            )
        closed = radius == distance
        ratios = np.divide(radius, distance, out=np.ones_like(radius), where=~closed)
        metrics |= {
            "certified/radius": float(np.median(radius)),
            "certified/ratio": float(np.median(ratios)),
            "certified/seconds": float(seconds.sum()),
        }
        if self.eps is None:
            metrics["certified/closed"] = float(closed.mean())
            del metrics["attack/queries"], metrics["attack/vanished_gradients"]
        return Outcome(metrics, outcome.samples | {"radius": radius}, outcome.warnings)
