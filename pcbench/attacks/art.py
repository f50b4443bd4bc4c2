"""Searches from the Adversarial Robustness Toolbox (ART)."""

import torch
from art.attacks.evasion import FastGradientMethod
from art.estimators.classification import PyTorchClassifier
from torch import Tensor, nn

from pcbench.attacks.norm_bounded import Oracle, margin

BATCH_SIZE = 128


@torch.enable_grad()
def fgm(oracle: Oracle, x: Tensor, y: Tensor, bounds: Tensor, *, eps: float, norm: float) -> Tensor:
    """One step of length `eps` down the margin's gradient."""
    classifier = _classifier(oracle, bounds)
    attack = FastGradientMethod(classifier, norm=norm, eps=eps, batch_size=BATCH_SIZE)
    # Without labels, ART would aim at the model's predictions.
    return torch.from_numpy(attack.generate(x.cpu().numpy(), y.cpu().numpy()))


def _classifier(oracle: Oracle, bounds: Tensor) -> PyTorchClassifier:
    low, high = bounds.cpu()
    # ART rejects a feature whose bounds are equal. `run_verified` clips to the true ones.
    high = torch.where(high > low, high, low + 1)
    return PyTorchClassifier(
        model=_OracleModule(oracle),
        loss=_MarginLoss(),
        input_shape=tuple(low.shape),
        nb_classes=oracle.classes,
        clip_values=(low.numpy(), high.numpy()),
        device_type="cpu",
    )


class _OracleModule(nn.Module):
    """Hides the model, so that ART cannot move it to another device or switch its mode."""

    def __init__(self, oracle: Oracle) -> None:
        super().__init__()
        self.oracle = oracle

    def forward(self, x: Tensor) -> Tensor:
        return self.oracle(x)


class _MarginLoss(nn.Module):
    def forward(self, logits: Tensor, one_hot: Tensor) -> Tensor:
        return -margin(logits, one_hot.argmax(1)).sum()
