"""Random classifiers and threats, and the least distance to another prediction by brute force."""

import itertools
from dataclasses import replace

import torch

from pcbench.attacks.rules import Rules
from pcbench.circuits.class_selective import ClassSelective
from pcbench.data.preprocessing import BIT
from tests.support import circuits

TIED = {"name": "tied_gaussian", "min_variance": 0.01}
EDGE = 3.0  # of the grids


def gaussian_selective(seed, variables):
    members = [circuits.random_rat(3 * seed + c, variables, 1, gaussian=True) for c in range(2)]
    return ClassSelective(members).eval().requires_grad_(False)


def binned(seed, variables):
    family = {"name": "binned", "ends": [[-2.0] * variables, [2.5] * variables]}
    return circuits.random_prototypes(seed, variables, family=family, classes=3)


ON_NUMBERS = {
    "rat": lambda seed, n: circuits.random_rat(seed, n, 2 + seed % 2, gaussian=True),
    "pd": lambda seed, n: circuits.random_pd(seed, n, gaussian=True, classes=2),
    "selective": gaussian_selective,
    "prototypes": lambda seed, n: circuits.random_prototypes(seed, n, family=TIED, classes=3),
    "binned": binned,
    "graph": lambda seed, n: circuits.random_graph(seed, n, gaussian=True, classes=2 + seed % 2),
}


def hardened(model, seed):
    """A third stay as they are, a third get tiny variances, and a third extreme weights."""
    for module in model.modules():
        if seed % 3 == 1 and hasattr(module, "log_excess"):
            module.min_variance = 0 * module.min_variance + 1e-4  # a number, or a buffer
            module.log_excess.sub_(12 * torch.rand_like(module.log_excess))
        if seed % 3 == 2 and hasattr(module, "logits"):
            module.logits.mul_(15)
    return model


def balanced(model, x):
    """Move the class prior, as far as it goes, so that boundaries pass among the rows."""
    model.prior.logits.copy_(model.prior().log() - model(x).log_softmax(1).median(0).values)
    return model


def rules_for(model, fixed=(), units=(), whole=()):
    """The `whole` columns move in steps of 0.5."""
    levels = model.column_levels or (BIT if model.binary else 0,) * model.variables
    columns = replace(
        model.preprocessing,
        kinds=tuple("whole" if place in whole else "real" for place in range(len(levels))),
        scale=(2.0,) * len(levels),
    )
    return Rules(columns, model.binary, fixed, units, model.device, levels)


def neighbourhood(row, rules, points):
    """Each point that the rules allow, with the numbers on a grid; its changes; and its shifts."""
    axes = []
    for value, level, movable, step in zip(
        row.tolist(), rules.changes.levels.tolist(), rules.movable, rules.step.tolist(), strict=True
    ):
        place = len(axes)
        allowed = rules.allowed is None or rules.allowed[rules.changes.variable == place].any()
        if level and allowed and value == value:
            axes.append(sorted({value, *range(2 if level == BIT else level)}))
        elif movable and value == value:
            grid = (
                value + step * torch.arange(-12, 13)
                if step
                else torch.linspace(-EDGE, EDGE, points)
            )
            axes.append([value, *grid[grid.abs() <= EDGE].tolist()])
        else:
            axes.append([value])
    grid = torch.tensor(list(itertools.product(*axes)), dtype=row.dtype)
    shifts = (grid - row).nan_to_num()
    return grid, (shifts.ne(0) & rules.discrete).sum(1), shifts / rules.unit * rules.movable
