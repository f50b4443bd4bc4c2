"""Models under changed bits and categories: a search, and a task scored before and after it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
import torch
from torch import Tensor

from pcbench.attacks.hamming import mislead
from pcbench.circuits.circuit import Circuit
from pcbench.evaluation.outcome import Outcome, Samples
from pcbench.evaluation.pipeline import Indices, Protocol, Stage
from pcbench.evaluation.sampling import query_mask
from pcbench.evaluation.scores import (
    DETECTION,
    accuracy,
    classification_scores,
    detection_auroc,
    finite,
    log_likelihoods,
    logits_of,
)
from pcbench.models.density import Density
from pcbench.proofs.certificate import CLOSED_GAP
from pcbench.proofs.worst_case import Search, WorstCase

BATCH = 1024


@dataclass
class Flips(Protocol):
    """The task is to predict some percentages of the bits from the others."""

    search: Callable[[Circuit, Tensor, torch.Generator, Tensor | None], Tensor | WorstCase]
    queries: Sequence[int]

    @property
    def circuit(self) -> Circuit:
        return cast(Circuit, self.model)

    def stages(self) -> Mapping[str, Stage]:
        def alter(rows: Indices, stream: torch.Generator) -> Samples:
            result = self.search(self.circuit, self.x(rows), stream, self.rules.allowed)
            if isinstance(result, Tensor):
                return {"x_adv": result.cpu().numpy()}
            found, bound = (finite(own, self.model).numpy() for own in (result.found, result.bound))
            return {"x_adv": result.x.cpu().numpy(), "found": found, "bound": bound}

        return {"flips": Stage(BATCH, alter)}

    def score(self, rows: Indices, found: Mapping[str, Samples]) -> Outcome:
        x, samples = self.x(rows), {k: v for k, v in found["flips"].items() if k != "seconds"}
        points = self.model.as_rows(samples["x_adv"])
        before, after = logits_of(self.model, x), logits_of(self.model, points)
        # A proof's own scores are in float64, so never below its bounds.
        samples = {"clean": log_likelihoods(before), "found": log_likelihoods(after)} | samples
        metrics = {
            "attack/clean_ll": float(samples["clean"].mean()),
            "attacked/ll": float(samples["found"].mean()),
            f"{DETECTION}_least_likely": detection_auroc(before, after),
        }
        if "bound" in samples:
            ends = samples["found"], samples["bound"]
            gaps = np.subtract(*ends, out=np.zeros(len(x)), where=np.not_equal(*ends))
            metrics["certified/ll"] = float(samples["bound"].mean())
            metrics["certified/gap"] = float(gaps.mean())
            metrics["certified/closed"] = float((gaps <= CLOSED_GAP).mean())
        if impossible := int(np.isneginf(samples["found"]).sum()):
            metrics["attacked/impossible"] = impossible / len(x)
        tasks = self.task("clean", x, x) | self.task("attacked", x, points)
        return Outcome(metrics, samples) | tasks

    def transfer(self, samples: Samples) -> Outcome:
        """Score the points that were found against another model."""
        x, points = self.model.as_rows(samples["x"]), self.model.as_rows(samples["x_adv"])
        metrics = {"transfer/ll": float(log_likelihoods(logits_of(self.model, points)).mean())}
        return Outcome(metrics, {"x_transfer": samples["x_adv"]}) | self.task("transfer", x, points)

    def task(self, prefix: str, originals: Tensor, points: Tensor) -> Outcome:
        metrics, masks = {}, {}
        for percentage in self.queries if isinstance(self.model, Circuit) else ():
            query = query_mask(self.model.variables, percentage, self.bench.seed)
            scores = self.circuit.conditional_log_prob(points, query)
            if self.circuit.rules_out and scores.isnan().any():
                continue  # nothing follows from impossible evidence
            scores = finite(scores, self.model)
            metrics[f"{prefix}/cll_{percentage}"] = float(scores.double().mean())
            masks[f"query_{percentage}"] = query
        return Outcome(metrics, masks)


@dataclass
class WorstCases(Flips):
    """With labels, a second proof bounds log p(x, y)."""

    prove: Search

    def stages(self) -> Mapping[str, Stage]:
        def alter(rows: Indices, _: torch.Generator) -> Samples:
            worst = self.prove(self.model, self.x(rows), self.labels[rows])
            return {
                "joint_found": finite(worst.found, self.model).numpy(),
                "joint_bound": finite(worst.bound, self.model).numpy(),
            }

        joint = {} if self.data.test.y is None else {"joint": Stage(BATCH, alter)}
        return {**super().stages(), **joint}

    def score(self, rows: Indices, found: Mapping[str, Samples]) -> Outcome:
        samples = {k: v for k, v in found.get("joint", {}).items() if k != "seconds"}
        names = {"joint_found": "attacked/joint_ll", "joint_bound": "certified/joint_ll"}
        metrics = {names[name]: float(own.mean()) for name, own in samples.items()}
        return super().score(rows, found) | Outcome(metrics, samples)


class HalfImages(Flips):
    """The task is to complete half of each image, and the original is the right answer."""

    def task(self, prefix: str, originals: Tensor, points: Tensor) -> Outcome:
        shape = self.data.image_shape
        assert shape is not None
        row, column = np.indices(shape)
        metrics, samples = {}, {}
        for half, pixels in (("top", row < shape[0] // 2), ("left", column < shape[1] // 2)):
            hidden = torch.from_numpy(pixels.ravel()).to(points.device)
            completed = finite(self.circuit.complete(points.masked_fill(hidden, torch.nan)))
            wrong = (completed != originals.cpu())[:, hidden.cpu()]
            metrics[f"{prefix}/pixel_error_{half}"] = float(wrong.double().mean())
            samples[f"hidden_{half}"] = pixels
            samples[f"{prefix}_completed_{half}"] = completed.numpy().astype(np.uint8)
        return Outcome(metrics, samples)


@dataclass
class MisleadingFlips(Flips):
    """On a classifier: a second search, which may make h changes, aims at the class. A network has
    no likelihood, and meets that search alone."""

    h: int

    def stages(self) -> Mapping[str, Stage]:
        def alter(rows: Indices, _: torch.Generator) -> Samples:
            y = torch.from_numpy(self.labels[rows]).to(self.model.device)
            rules = self.rules
            found = mislead(self.model, self.x(rows), self.h, y, rules.allowed, rules.changes)
            return {"points": found.cpu().numpy()}

        on_likelihood = super().stages() if isinstance(self.model, Density) else {}
        return {**on_likelihood, "misleading": Stage(BATCH, alter)}

    def score(self, rows: Indices, found: Mapping[str, Samples]) -> Outcome:
        y, points = torch.from_numpy(self.labels[rows]), found["misleading"]["points"]
        clean, attacked = logits_of(self.model, self.x(rows)), logits_of(self.model, points)
        metrics = classification_scores("attacked", attacked, y) | {
            "attack/clean_accuracy": accuracy(clean, y),
            "attacked/accuracy": accuracy(attacked, y),
        }
        samples: Samples = {
            "x_misleading": points,
            "predicted": attacked.argmax(1).numpy(),
            "clean_predicted": clean.argmax(1).numpy(),
        }
        if not isinstance(self.model, Density):
            return Outcome(metrics, samples | {"x_adv": points})
        if (fooled := (clean.argmax(1) == y) & (attacked.argmax(1) != y)).any():
            metrics[DETECTION] = detection_auroc(clean[fooled], attacked[fooled])
        return super().score(rows, found) | Outcome(metrics, samples)
