"""How far a circuit's logit, as float32 computes it, may lie from its true value.

A leaf unit adds up its terms one after another. Where many are alike, as in an image's background,
their rounding errors agree, and grow with their number. The layers above add in trees.
"""

import math

import torch
from torch import Tensor

from pcbench.circuits.circuit import Circuit
from pcbench.circuits.leaves import LOGIT_LIMIT, GaussianLeaves, Leaves
from pcbench.circuits.mixed import MixedLeaves
from pcbench.circuits.sums import WEIGHT_FLOOR
from pcbench.circuits.tied import BinnedLeaves
from pcbench.proofs.ball import Ball

ROUNDOFF = 2.0**-24
ROUNDINGS = 8  # of each term, before it is added
WEIGHTS_A_VARIABLE = LOGIT_LIMIT  # the size of the log weights between the leaves and the roots
TOP_WEIGHTS = -3 * math.log(WEIGHT_FLOOR)


class Rounding:
    def __init__(self, model: Circuit) -> None:
        variables, widest = model.variables, 1
        # For each variable: the size of its terms at 0, and the largest precision of a unit.
        sizes = next(model.parameters()).new_zeros(2, variables + 1)
        for leaves in model.modules():
            if isinstance(leaves, Leaves | MixedLeaves):
                widest = max(widest, leaves.shape[2])
            if isinstance(leaves, Leaves):
                slots = leaves.slots.flatten().expand(2, -1)
                sizes = sizes.scatter_reduce(1, slots, _sizes(leaves).flatten(1), "amax")
        words = 2 * LOGIT_LIMIT * sum(map(bool, model.column_levels))
        above = ROUNDOFF * (ROUNDINGS + model.roundings())
        self.share = above + ROUNDOFF * widest / 2
        self.precision = sizes[1, :-1]
        self.constant = self.share * (sizes[0, :-1].sum() + words)
        self.constant += above * (WEIGHTS_A_VARIABLE * variables + TOP_WEIGHTS)

    def of_a_lead(self, ball: Ball) -> Tensor:
        """(n,): what a proof must have to spare, for both classes together."""
        x = ball.x.nan_to_num().abs()
        squares = (x + ball.high.maximum(-ball.low)) ** 2 @ self.precision
        if ball.euclidean:
            farthest = ball.radius * (self.precision.sqrt() * ball.rules.unit).max()
            squares = squares.minimum(((x**2 @ self.precision).sqrt() + farthest) ** 2)
        return 2 * (self.constant + self.share * squares)


def _sizes(leaves: Leaves) -> Tensor:
    """(2, regions, width). A region's largest unit is shared out evenly among its variables."""
    used = leaves.slots < leaves.variables
    if isinstance(leaves, GaussianLeaves):
        precision = 1 / leaves.variances()
        terms = precision * leaves.locations**2 + (precision / (2 * math.pi)).log().abs() / 2
    else:
        slopes, offsets = leaves.terms()
        terms, precision = slopes.abs() + offsets.abs(), torch.zeros_like(slopes)
    if isinstance(leaves, BinnedLeaves):
        precision = precision + leaves.width**-2
        terms = terms + precision * leaves.middle**2 + leaves.width.log().abs() + 1
    largest = (terms * used[:, None]).sum(2).amax(1) / used.sum(1).clamp_min(1)
    return torch.stack([largest[:, None].expand_as(used), precision.amax(1)])
