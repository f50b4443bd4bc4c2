"""Random small circuits and tables with bits, categories and numbers."""

import itertools

import numpy as np
import torch

from pcbench.circuits.category_cutset import CategoryCutset
from pcbench.circuits.category_trees import learn_category_cutsets, sizes_of
from pcbench.circuits.class_selective import ClassSelective
from pcbench.circuits.graphs.checks import listed
from pcbench.circuits.graphs.circuit import GraphCircuit
from pcbench.circuits.graphs.wiring import wire
from pcbench.circuits.hclt import HiddenChowLiuTree
from pcbench.circuits.mixed import mixed
from pcbench.circuits.mixture import Mixture
from pcbench.circuits.prototypes import Prototypes
from pcbench.circuits.rat import RatSpn
from pcbench.circuits.region_graph import random_leaf_scopes
from pcbench.data.dataset import Dataset, Split, value_range
from pcbench.data.preprocessing import BIT, NUMBER, Preprocessing
from tests.support.circuits import random_tree
from tests.support.graphs import Maker

GRID = torch.linspace(-14, 14, 141, dtype=torch.float64)  # integrates these Gaussians to 1e-9


def random_levels(seed, numbers):
    random = np.random.default_rng(seed)
    levels = [3, *random.choice([BIT, BIT, 1, 2, 5], random.integers(1, 3)), *[NUMBER] * numbers]
    return random.permutation(levels).tolist()


def mixed_rat(seed, levels, classes=None):
    depth, repetitions, leaves, sums, drawn = np.random.default_rng(seed).integers(1, 4, 5).tolist()
    scopes = random_leaf_scopes(len(levels), depth, repetitions, seed)
    sizes = depth, leaves, sums, classes or drawn
    return _randomised(RatSpn(len(levels), scopes, *sizes, mixed(levels, 0.2)), seed)


def mixed_hclt(seed, levels):
    parents = random_tree(np.random.default_rng(seed), len(levels), range(len(levels)))
    return _randomised(HiddenChowLiuTree(parents, 1 + seed % 3, mixed(levels, 0.2)), seed)


def mixed_prototypes(seed, levels):
    family = mixed(levels, 0.2) | {"name": "tied_mixed"}
    return _randomised(Prototypes(len(levels), 1 + seed % 3, 2 + seed % 2, family), seed)


def mixed_cnet(seed, levels):
    """Its training rows also validate, so that cuts are kept."""
    sizes = sizes_of(levels)
    codes = np.random.default_rng(seed).integers(sizes, size=(12, len(sizes))).repeat(9, 0)
    return _randomised(
        CategoryCutset(levels, learn_category_cutsets(codes, codes, sizes, seed % 4, 1, 0.1)), seed
    )


def mixed_graph(seed, levels):
    roots = Maker(seed, levels).roots(1 + seed % 3)
    listing, roots = listed(roots, bits=False)
    return _randomised(
        GraphCircuit(wire(listing, roots, len(levels)).wiring, mixed(levels, 0.2)), seed
    )


def mixed_mixture(seed, levels):
    return _randomised(Mixture([mixed_rat(seed + own, levels, 2) for own in range(2)]), seed)


def mixed_selective(seed, levels):
    members = [
        mixed_rat(seed, levels, 1),
        (mixed_cnet if all(levels) else mixed_hclt)(seed, levels),
    ]
    return _randomised(ClassSelective(members), seed)


def _randomised(model, seed):
    torch.manual_seed(seed)
    for name, parameter in model.requires_grad_(False).named_parameters():
        parameter.normal_(0, 0.3 if "log_excess" in name else 1.5)
    return model.double().eval()


def all_rows(levels, unseen=True):
    """Every row, with a number on the grid, and the volume that a row stands for."""
    values = [range(2 if own == BIT else own + unseen) if own else GRID.tolist() for own in levels]
    volume = float(GRID[1] - GRID[0]) ** levels.count(NUMBER)
    return torch.tensor(list(itertools.product(*values)), dtype=torch.float64), volume


def mixed_table(seed, kinds=("real", "whole", "bit", "category", "whole", "real", "category")):
    """Three classes, which every column tells a little about. Its columns are c0, c1 and so on."""
    random = np.random.default_rng(seed)
    y = random.integers(3, size=300)
    latent = random.normal(size=(300, len(kinds))) + random.normal(0, 0.8, (3, len(kinds)))[y]
    forms = {
        "real": lambda own: 7 * own + 100,
        "whole": lambda own: (random.choice([1.2, 3, 40]) * own).round(),
        "bit": lambda own: own > 0,
        "category": lambda own: np.digitize(own, np.quantile(own, [0.25, 0.5, 0.75])),
    }
    raw = np.stack([forms[kind](own) for kind, own in zip(kinds, latent.T, strict=True)], 1)
    numbers = np.isin(kinds, ["real", "whole"])
    columns = Preprocessing(
        len(kinds),
        tuple(range(len(kinds))),
        tuple(np.where(numbers, raw.mean(0), 0).tolist()),
        tuple(np.where(numbers, raw.std(0), 1).tolist()),
        tuple(f"c{place}" for place in range(len(kinds))),
        tuple(kinds),
        tuple(tuple("abcd") * (kind == "category") for kind in kinds),
    )
    x = columns.transform(raw)
    splits = (Split(x[rows], y[rows]) for rows in (slice(200), slice(200, 250), slice(250, 300)))
    binary = set(kinds) == {"bit"}
    return Dataset(*splits, columns, value_range(x, shared=False), binary, ("u", "v", "w"))


def write_mixed_table(folder):
    data = mixed_table(0)
    x, y = (
        np.concatenate([getattr(own, name) for own in (data.train, data.valid, data.test)])
        for name in "xy"
    )
    data.preprocessing.inverse_transform(x).assign(y=y).to_csv(folder / "mixed.csv", index=False)
    return folder / "mixed.csv"
