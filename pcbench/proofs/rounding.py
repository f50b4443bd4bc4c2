"""How far a circuit's logit, as float32 computes it, may lie from its true value.

An error is at most a few roundings of the terms that are added up, and the errors of many terms
add like random ones. A proof must hold with this much to spare, for both classes.
"""

import math

import torch
from torch import Tensor

from pcbench.circuits.leaves import LOGIT_LIMIT, GaussianLeaves
from pcbench.circuits.sums import WEIGHT_FLOOR
from pcbench.circuits.tied import BinnedLeaves
from pcbench.models.base import Model

ROUNDOFF = 2.0**-24
ROUNDINGS = 8  # of each term, beside the square root of their number
ANY_TERM = LOGIT_LIMIT  # for each variable: a log probability, a normaliser, a sum's weight
TOP_TERMS = -3 * math.log(WEIGHT_FLOOR)  # the weights of the prior and the roots


class Rounding:
    def __init__(self, model: Model) -> None:
        # For each variable, the largest precision of a unit, and that times its squared mean.
        sizes = next(model.parameters()).new_zeros(2, model.variables + 1)
        for leaves in model.modules():
            if isinstance(leaves, GaussianLeaves):
                precision = (1 / leaves.variances()).expand(leaves.shape)
                own = torch.stack([precision, precision * leaves.locations**2]).amax(2).flatten(1)
                sizes = sizes.scatter_reduce(1, leaves.slots.flatten().expand(2, -1), own, "amax")
            elif isinstance(leaves, BinnedLeaves):
                sizes[:, :-1] = torch.stack([leaves.width**-2, (leaves.middle / leaves.width) ** 2])
        self.precision = sizes[0, :-1]
        self.constant = sizes[1, :-1].sum() + ANY_TERM * model.variables + TOP_TERMS
        self.share = ROUNDOFF * (ROUNDINGS + math.sqrt(model.variables))

    def of_a_lead(self, largest: Tensor) -> Tensor:
        """(n,), for points whose values are no larger than these (n, variables)."""
        return 2 * self.share * (self.constant + largest.nan_to_num() ** 2 @ self.precision)
