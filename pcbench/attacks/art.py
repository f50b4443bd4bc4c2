"""Searches from the Adversarial Robustness Toolbox (ART)."""

import zlib
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from art.attacks import evasion
from art.estimators.classification import PyTorchClassifier
from numpy.typing import NDArray
from torch import Tensor, nn

from pcbench.attacks.threat import Oracle, Threat, margin

BISECTIONS = 12


def fgm(oracle: Oracle, x: Tensor, y: Tensor, threat: Threat, *, eps: float) -> Tensor:
    """One step of length `eps` down the margin's gradient."""
    classifier = _Classifier(oracle, threat.bounds)
    attack = evasion.FastGradientMethod(classifier, threat.norm, eps, batch_size=len(x))
    return _generate(attack, x, y)


def carlini_wagner(oracle: Oracle, x: Tensor, y: Tensor, threat: Threat, *, steps: int) -> Tensor:
    if threat.norm == 2:
        classifier = _Classifier(oracle, threat.bounds)
        attack = evasion.CarliniL2Method(
            classifier, max_iter=steps, batch_size=len(x), verbose=False
        )
        return _generate(attack, x, y)
    rows = zip(x.split(1), y.split(1), strict=True)
    return torch.cat([_carlini_wagner_linf(oracle, *row, threat, steps) for row in rows])


def _carlini_wagner_linf(
    oracle: Oracle, x: Tensor, y: Tensor, threat: Threat, steps: int
) -> Tensor:
    # ART accepts only distances below 1, so it works in units of one that is known to suffice.
    widest = threat.length(threat.bounds[1] - threat.bounds[0])
    unit = float(threat.anchors.distances(x, y, threat.norm).min().minimum(widest))
    lead = float(margin(oracle(x), y).clamp_min(1e-12))
    attack = evasion.CarliniLInfMethod(
        _Classifier(oracle, threat.bounds / unit, lambda z: oracle(z * unit) / lead),
        max_iter=steps,
        initial_const=1.0,  # one round: its gradient ignores the constant, so more only repeat it
        largest_const=1.5,
        verbose=False,
    )
    found = _generate(attack, x / unit, y)
    return x if torch.equal(found, x / unit) else found * unit


def hop_skip_jump(
    oracle: Oracle, x: Tensor, y: Tensor, threat: Threat, *, steps: int, max_queries: int
) -> Tensor:
    """From the nearest anchor of another class, since ART's own random start often fails, and
    cannot be seeded. A row without such an anchor comes back unchanged."""
    distances, nearest = threat.anchors.distances(x, y, threat.norm).min(1)
    found = x.clone()
    for row in distances.isfinite().nonzero():
        # ART draws from NumPy's global stream.
        np.random.seed([threat.seed, zlib.crc32(x[row].cpu().numpy().tobytes())])  # noqa: NPY002
        start = threat.anchors.rows[nearest[row]]
        ration = _Ration(oracle, x[row], y[row], threat, start, max_queries - BISECTIONS)
        classifier = _Classifier(oracle, threat.bounds, ration)
        attack = _HopSkipJump(classifier, norm=threat.norm, max_iter=steps, verbose=False)
        try:
            found[row] = _generate(attack, x[row], y[row], x_adv_init=start.cpu().numpy())
        except _OutOfQueriesError:
            found[row] = ration.closest.to(x)
    return _back_to_the_boundary(oracle, x, y, found)


class _OutOfQueriesError(Exception):
    pass


class _Ration:
    """Answers at most `queries` about one row, and keeps the closest misclassified point."""

    def __init__(
        self, oracle: Oracle, x: Tensor, y: Tensor, threat: Threat, start: Tensor, queries: int
    ) -> None:
        self.oracle, self.x, self.y, self.threat = oracle, x.cpu(), int(y), threat
        self.closest, self.left = start.cpu(), queries

    def __call__(self, points: Tensor) -> Tensor:
        self.left -= len(points)
        if self.left < 0:
            raise _OutOfQueriesError
        logits = self.oracle(points)
        fooling = torch.cat([self.closest, points[logits.argmax(1) != self.y].to(self.closest)])
        self.closest = fooling[self.threat.length(fooling - self.x).argmin()][None]
        return logits


def _back_to_the_boundary(oracle: Oracle, x: Tensor, y: Tensor, found: Tensor) -> Tensor:
    """HopSkipJump ends with a binary search. ART leaves it out, and returns points that are up to
    1/√steps farther than they need be."""
    inside, outside = x, found
    for _ in range(BISECTIONS):
        middle = (inside + outside) / 2
        fooled = (oracle(middle).argmax(1) != y)[:, None]
        inside, outside = inside.where(fooled, middle), middle.where(fooled, outside)
    return outside


class _HopSkipJump(evasion.HopSkipJump):  # type: ignore[misc]
    """ART halves its step until it lands on a misclassified point. If rounding has moved its
    start back over the boundary, that would never end."""

    _last: NDArray[np.floating] | None = None

    def _adversarial_satisfactory(self, samples: NDArray[np.floating], **arguments: Any) -> Any:
        stuck = self._last is not None and np.array_equal(samples, self._last)
        self._last = samples
        return super()._adversarial_satisfactory(samples, **arguments) | stuck


@torch.enable_grad()
def _generate(attack: Any, x: Tensor, y: Tensor, **arguments: Any) -> Tensor:
    # Without labels, ART would aim at the model's predictions.
    one_hot = np.eye(attack.estimator.nb_classes, dtype=np.float32)[y.cpu().numpy()]
    return torch.from_numpy(attack.generate(x.cpu().numpy(), one_hot, **arguments)).to(x)


class _Classifier(PyTorchClassifier):  # type: ignore[misc]
    def __init__(
        self, oracle: Oracle, bounds: Tensor, logits: Callable[[Tensor], Tensor] | None = None
    ) -> None:
        low, high = bounds.cpu()
        # ART rejects a feature whose bounds are equal. `run_verified` clips to the true ones.
        high = torch.where(high > low, high, low + 1e-3)
        self._logits = logits or oracle
        super().__init__(
            model=_Hidden(self._logits),
            loss=_MarginLoss(),
            input_shape=tuple(low.shape),
            nb_classes=oracle.classes,
            clip_values=(low.numpy(), high.numpy()),
            device_type="cpu",
        )

    @torch.no_grad()
    def predict(self, x: NDArray[np.floating], *_: Any, **__: Any) -> NDArray[np.floating]:
        """ART's own builds a DataLoader for every call, which costs more than a small model."""
        return self._logits(torch.from_numpy(x)).numpy()


class _Hidden(nn.Module):
    """Hides the model, so that ART cannot move it to another device or switch its mode."""

    def __init__(self, logits: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.logits = logits

    def forward(self, x: Tensor) -> Tensor:
        return self.logits(x)


class _MarginLoss(nn.Module):
    def forward(self, logits: Tensor, one_hot: Tensor) -> Tensor:
        return -margin(logits, one_hot.argmax(1)).sum()
