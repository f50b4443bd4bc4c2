"""Where the training of a circuit with classes starts.

Units are dealt out among the classes. A leaf unit starts at the marginals of its *owner*, and a sum
favours the inputs that have its own owner. With nothing else, that circuit is naive Bayes. Random
starts are no substitute: on a wide table, their noise decides the class.
"""

import math

import torch
from torch import Tensor

from pcbench.circuits.sums import WEIGHT_FLOOR, SumWeights

NOBODY = -1  # the owner of a unit that all classes share
# A smaller lead wears off: the classes then share their units, and classify several points worse.
HEAD_START = -math.log(WEIGHT_FLOOR)
PSEUDO_ROWS = 3  # with the variance of a standardised feature, added to each class's rows
LEAST_EXCESS = 0.1  # of a variance, as a share of its floor; a gradient would never lift a tiny one
FACTOR_ROWS, MOST_FACTORS = 2000, 32  # the rows in which factors are sought, and how many


def unit_owners(units: int, classes: int, least: int = 1) -> Tensor:
    """(units,): the classes in turn, if that gives each at least `least` units."""
    if units < least * classes:
        return torch.full((units,), NOBODY)
    return torch.arange(units) % classes


def repetition_owners(repetitions: int, units: int, classes: int) -> Tensor:
    """(repetitions, units): one class for each repetition, or as few as leave none out."""
    turn = torch.arange(units) % math.ceil(classes / repetitions)
    return (torch.arange(repetitions)[:, None] + repetitions * turn) % classes


def sources(
    shape: tuple[int, int], count: int, y: Tensor | None, owners: Tensor | None, rows: Tensor | None
) -> tuple[Tensor | None, Tensor, Tensor]:
    """The labels, and the owner and the row of each of (regions, units). By default, a unit has no
    owner, and a random one of `count` rows."""
    if rows is None:
        rows = torch.randint(count, shape)
    if y is None or owners is None:
        y, owners = None, torch.tensor(NOBODY)
    return y, owners.expand(shape), rows.expand(shape)


def product_owners(left: Tensor, right: Tensor) -> Tensor:
    """For every pair of units on the last axis, the owner that both have."""
    left, right = left[..., :, None], right[..., None, :]
    return torch.where(left == right, left, NOBODY).flatten(-2)


@torch.no_grad()
def favour_own(weights: SumWeights, outputs: Tensor, inputs: Tensor) -> None:
    """`outputs` and `inputs` are owners along the weights' last two axes. A sum that has no input
    of its own class stays as it is."""
    own = (outputs[..., :, None] == inputs[..., None, :]) & (inputs[..., None, :] != NOBODY)
    weights.logits.sub_((own.any(-1, keepdim=True) & ~own).float(), alpha=HEAD_START)


def log_frequencies(y: Tensor, classes: int) -> Tensor:
    counts = y.bincount(minlength=classes) + 1
    return (counts / counts.sum()).log()


def bit_frequencies(x: Tensor) -> Tensor:
    """(variables,), with Laplace's smoothing."""
    return (x.nansum(0) + 1) / ((~x.isnan()).sum(0) + 2)


def factor_deviations(x: Tensor, y: Tensor) -> Tensor:
    """(n, variables): the part of each bit's deviation from its class that other bits share.

    Those are the principal components that are too large for independent columns to give by chance.
    """
    deviations = x.clone()
    for label in y.unique():
        deviations[y == label] -= x[y == label].nanmean(0)
    spread = deviations.nan_to_num_().square().mean(0).sqrt_().clamp_min_(1 / len(x))
    sample = deviations.div_(spread)[torch.randperm(len(x))[:FACTOR_ROWS]]
    _, sizes, directions = torch.svd_lowrank(sample, min(MOST_FACTORS, *sample.shape), niter=4)
    factors = directions[:, sizes > 1.05 * sum(map(math.sqrt, sample.shape))]  # Marchenko-Pastur
    return deviations @ factors @ (factors.T * spread)


def moments(x: Tensor) -> Tensor:
    """(2, variables): the means, and the smoothed variances."""
    means = x.nanmean(0).nan_to_num_()
    squares = (x - means).square_().nansum(0)
    return torch.stack([means, (squares + PSEUDO_ROWS) / ((~x.isnan()).sum(0) + PSEUDO_ROWS)])


def log_excess(variances: Tensor, min_variance: float | Tensor) -> Tensor:
    """The parameter that gives these variances, as far as the floor allows."""
    return (variances - min_variance).clamp_min(LEAST_EXCESS * min_variance).log()
