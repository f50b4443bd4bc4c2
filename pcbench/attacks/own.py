"""Hold a user's search to what it may do."""

import zlib

import torch
from torch import Tensor

from pcbench.attacks.projected import into_ball
from pcbench.attacks.threat import Oracle, Search, Threat
from pcbench.errors import PcbenchError


def checked(
    search: Search, eps: float | None, oracle: Oracle, x: Tensor, y: Tensor, threat: Threat
) -> Tensor:
    """The attack can neither alter the clean rows nor leave its budget."""
    # Seeded by the rows, so that a resumed attack draws what an uninterrupted one would have.
    torch.manual_seed(zlib.crc32(x.cpu().numpy().tobytes(), threat.seed))
    found = torch.as_tensor(search(oracle, x.clone(), y.clone(), threat)).to(x)
    if found.shape != x.shape:
        raise PcbenchError(f"The attack returned {tuple(found.shape)} for {tuple(x.shape)} rows.")
    if not found.isfinite().all():
        raise PcbenchError(
            "The attack returned NaN or infinity. Where it fails, return the row itself."
        )
    # A variable that cannot move, such as a missing one, uses up none of the budget.
    found = found.where(threat.bounds[0] < threat.bounds[1], x)
    return found if eps is None else x + into_ball(found - x, eps, threat.norm)
