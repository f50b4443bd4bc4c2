"""The Opt attack of Cheng et al. (2018), as in the thesis's section 3.3.3, for a batch of rows.

g(θ) is the distance from a row to the boundary in the direction θ. Binary searches measure it from
predicted classes alone, and its differences between nearby directions estimate its gradient.
"""

from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import normalize

from pcbench.attacks.ration import Ration, back_to_the_boundary, rationed
from pcbench.attacks.threat import Oracle, Threat

PROBES = 16  # directions for one estimate of the gradient
SMOOTHING = 0.05  # their angle to θ
TURNS = (0.015, 0.05, 0.15, 0.5)  # the angles that the line search tries
BISECTIONS = 8  # for one value of g


@torch.no_grad()
def opt(
    oracle: Oracle, x: Tensor, y: Tensor, threat: Threat, *, steps: int, max_queries: int
) -> Tensor:
    return rationed(partial(_descend, steps=steps), oracle, x, y, threat, max_queries)


def _descend(ration: Ration, steps: int) -> Tensor:
    """θ always points to the closest point so far, so a step that gains nothing is not taken."""
    x = ration.x
    turns = x.new_tensor(TURNS)[:, None]
    # All rows get the same draws, so that none depends on its batch.
    random = torch.Generator().manual_seed(ration.threat.seed)
    back_to_the_boundary(ration)
    for _ in range(steps):
        theta = normalize(ration.closest - x)[:, None]
        noise = normalize(torch.randn(PROBES, x.shape[1], generator=random)).to(x)
        g = _distances(ration, theta + SMOOTHING * noise)
        gradient = normalize((g - g.mean(1, keepdim=True)) @ noise)
        _distances(ration, theta - turns * gradient[:, None])
    return ration.closest


def _distances(ration: Ration, directions: Tensor) -> Tensor:
    """g for directions (n, m, variables), within half of the least distance so far either way.
    Most values lie very near that, so the search's scale is finest there."""
    x, threat = ration.x[:, None], ration.threat
    ways = normalize(directions, dim=2) * threat.length(ration.closest[:, None] - x)[..., None]

    def point(place: Tensor) -> Tensor:
        return (x + (1 + place[..., None] ** 3 / 2) * ways).clamp(*threat.bounds)

    place = torch.zeros_like(ways[..., 0])  # from -1 to 1
    for halvings in range(1, BISECTIONS + 1):
        place = place + torch.where(ration.fools(point(place)), -1, 1) / 2**halvings
    return threat.length(point(place) - x)
