"""Searches from the Adversarial Robustness Toolbox (ART)."""

import logging
import zlib
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from art.attacks import evasion
from art.estimators.classification import PyTorchClassifier
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from pcbench.attacks.ration import Ration, rationed
from pcbench.attacks.threat import Oracle, Threat, margin

LEAST_GAIN = 1e-6  # of its distance, in a step of the boundary attack; less is rounding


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
    """The algorithm ends with a binary search, which `rationed` supplies. ART leaves it out, and
    returns points that are up to 1/√steps farther than they need be."""
    attack = partial(_HopSkipJump, norm=threat.norm, max_iter=steps)
    return _from_classes_alone(attack, oracle, x, y, threat, max_queries)


def boundary(
    oracle: Oracle, x: Tensor, y: Tensor, threat: Threat, *, steps: int, max_queries: int
) -> Tensor:
    """A random walk along the boundary, in ℓ2."""
    attack = partial(evasion.BoundaryAttack, targeted=False, max_iter=steps, min_epsilon=LEAST_GAIN)
    # It warns whenever a walk ends early, which only says that the walk has converged.
    log = logging.getLogger(evasion.BoundaryAttack.__module__)
    with ExitStack() as stack:
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.ERROR)
        return _from_classes_alone(attack, oracle, x, y, threat, max_queries)


def _from_classes_alone(
    make: Callable[..., Any], oracle: Oracle, x: Tensor, y: Tensor, threat: Threat, max_queries: int
) -> Tensor:
    """Row by row, and from an anchor: ART's own random start often fails, and cannot be seeded."""

    def walk(ration: Ration) -> Tensor:
        def votes(points: Tensor) -> Tensor:
            return functional.one_hot(ration.classes(points[None])[0], oracle.classes).cpu()

        # ART draws from NumPy's global stream.
        np.random.seed([threat.seed, zlib.crc32(ration.x.cpu().numpy().tobytes())])  # noqa: NPY002
        attack = make(_Classifier(oracle, threat.bounds, votes), verbose=False)
        return _generate(attack, ration.x, ration.y, x_adv_init=ration.closest.cpu().numpy())

    rows = zip(x.split(1), y.split(1), strict=True)
    return torch.cat([rationed(walk, oracle, *row, threat, max_queries) for row in rows])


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
