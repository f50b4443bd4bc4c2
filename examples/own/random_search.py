"""An attack of your own: a class whose call returns one candidate for each row."""

import torch
from torch import Tensor

from pcbench.attacks.threat import Oracle, Threat, margin


class RandomSearch:
    """Try random points `eps` away, and keep the one where the true class leads least."""

    def __init__(self, eps: float, tries: int) -> None:
        self.eps, self.tries = eps, tries

    def __call__(self, model: Oracle, x: Tensor, y: Tensor, threat: Threat) -> Tensor:
        best, least = x, margin(model(x), y)
        for _ in range(self.tries):
            step = torch.randn_like(x)
            point = (x + self.eps * step / threat.length(step)[:, None]).clamp(*threat.bounds)
            lead = margin(model(point), y)
            best, least = point.where((lead < least)[:, None], best), lead.minimum(least)
        return best
