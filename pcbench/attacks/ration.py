"""What the attacks that see only predicted classes share: their start, their end, and the cap on
their queries."""

from collections.abc import Callable

import torch
from torch import Tensor

from pcbench.attacks.descent import take
from pcbench.attacks.threat import Oracle, Threat

BISECTIONS = 12


class _OutOfQueriesError(Exception):
    pass


class Ration:
    """Answers at most `left` queries about each row, and keeps its closest misclassified point."""

    def __init__(
        self, oracle: Oracle, x: Tensor, y: Tensor, threat: Threat, start: Tensor, left: int
    ) -> None:
        self.oracle, self.x, self.y, self.threat = oracle, x, y, threat
        self.closest, self.left = start, left

    def fools(self, points: Tensor) -> Tensor:
        """Whether each of the points (n, m, variables) is misclassified."""
        return self.classes(points) != self.y[:, None]

    def classes(self, points: Tensor) -> Tensor:
        self.left -= points.shape[1]
        if self.left < 0:
            raise _OutOfQueriesError
        points = points.to(self.x)
        classes = self.oracle(points.flatten(0, 1)).argmax(1).view(points.shape[:2])
        fooling = points.where((classes != self.y[:, None])[..., None], self.closest[:, None])
        fooling = torch.cat([self.closest[:, None], fooling], 1)
        lengths = self.threat.length(fooling - self.x[:, None]).nan_to_num(torch.inf)
        self.closest = take(fooling, lengths.argmin(1, keepdim=True))[:, 0]
        return classes


def rationed(
    walk: Callable[[Ration], Tensor],
    oracle: Oracle,
    x: Tensor,
    y: Tensor,
    threat: Threat,
    max_queries: int,
) -> Tensor:
    """Walk from each row's nearest anchor of another class, until it ends or runs out of queries,
    and finish with a binary search. A row without such an anchor comes back unchanged."""
    distances, nearest = threat.anchors.distances(x, y, threat.norm).min(1)
    found, rows = x.clone(), distances.isfinite()
    if not rows.any():
        return found
    x, y, start = x[rows], y[rows], threat.anchors.rows[nearest[rows]].to(x)
    ration = Ration(oracle, x, y, threat, start, max_queries - BISECTIONS)
    try:
        end = walk(ration)
    except _OutOfQueriesError:
        end = ration.closest
    found[rows] = back_to_the_boundary(Ration(oracle, x, y, threat, end, BISECTIONS))
    return found


def back_to_the_boundary(ration: Ration) -> Tensor:
    """A binary search between each row and its closest point so far."""
    inside, outside = ration.x, ration.closest
    for _ in range(BISECTIONS):
        middle = (inside + outside) / 2
        fooled = ration.fools(middle[:, None])
        inside, outside = inside.where(fooled, middle), middle.where(fooled, outside)
    return outside
