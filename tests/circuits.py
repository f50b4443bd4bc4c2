"""Random small circuits, and a plain float64 reference that walks their region graphs."""

import itertools

import numpy as np
import torch
from scipy.special import log_expit, logsumexp, softmax
from scipy.stats import norm

from pcbench.circuits.chow_liu import ROOT
from pcbench.circuits.cutset import CutsetNetwork
from pcbench.circuits.hclt import HiddenChowLiuTree
from pcbench.circuits.leaves import LOGIT_LIMIT, BernoulliLeaves
from pcbench.circuits.rat import RatSpn
from pcbench.circuits.region_graph import random_leaf_scopes
from pcbench.circuits.sums import WEIGHT_FLOOR

SEEDS = range(12)


def random_rat(seed, variables=None, classes=None, gaussian=False, spread=1.5):
    """Sizes vary with the seed, and include empty leaf regions and single units."""
    random = np.random.default_rng(seed)
    depth, repetitions, leaves, sums, drawn_classes = random.integers(1, 4, 5).tolist()
    variables = variables or int(random.integers(2, 8))
    scopes = random_leaf_scopes(variables, depth, repetitions, seed)
    min_variance = 0.01 if gaussian else None
    model = RatSpn(variables, scopes, depth, leaves, sums, classes or drawn_classes, min_variance)
    torch.manual_seed(seed)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            parameter.normal_(0, min(spread, 3) if gaussian and "leaves" in name else spread)
    return model.eval().requires_grad_(False)


def random_tree(random, variables, among):
    parents = [ROOT] * variables
    order = random.permutation(among).tolist()
    for place, node in enumerate(order[1:], 1):
        parents[node] = order[random.integers(place)]
    return parents


def random_hclt(seed, variables=None, spread=1.5):
    random = np.random.default_rng(seed)
    variables = variables or int(random.integers(2, 8))
    parents = random_tree(random, variables, range(variables))
    return _randomised(HiddenChowLiuTree(parents, int(random.integers(1, 4))), seed, spread)


def random_cnet(seed, variables=None, spread=1.5):
    """Some seeds give a single Chow-Liu tree, and some cut on every variable."""
    random = np.random.default_rng(seed)
    variables = variables or int(random.integers(2, 8))

    def leaves(path, left):
        if not left or len(path) == 4 or random.random() < 0.25:
            return [(path, random_tree(random, variables, left))]
        cut = int(random.choice(left))
        rest = [variable for variable in left if variable != cut]
        return leaves([*path, (cut, 0)], rest) + leaves([*path, (cut, 1)], rest)

    paths, parents = zip(*leaves([], list(range(variables))), strict=True)
    return _randomised(CutsetNetwork(paths, parents), seed, spread)


FAMILIES = [random_rat, random_hclt, random_cnet]


def _randomised(model, seed, spread):
    torch.manual_seed(seed)
    for parameter in model.requires_grad_(False).parameters():
        parameter.normal_(0, spread)
    return model.eval()


def all_states(variables, dtype=torch.float64):
    """Row i is i in binary."""
    return torch.tensor(list(itertools.product([0, 1], repeat=variables)), dtype=dtype)


def with_missing(x, share=0.4):
    return x.masked_fill(torch.rand(x.shape) < share, torch.nan)


def agreeing(x, states):
    """(n, states): which complete states match each row's observed values."""
    return ((x[:, None] == states) | x[:, None].isnan()).all(2)


def reference_log_joint(model, x):
    """log p(x, y) of a RAT-SPN, one region at a time, in log space."""
    x = np.asarray(x, dtype=np.float64)
    parameters = {name: value.double().numpy() for name, value in model.state_dict().items()}

    def log_weights(name):
        return np.log(softmax(parameters[f"{name}.logits"], -1) + WEIGHT_FLOOR)

    values = []  # for each region, (n, units)
    for region, scope in enumerate(model.graph.leaf_scopes):
        columns = x[:, None, list(scope)]
        own = (region, slice(None), slice(len(scope)))
        if isinstance(model.leaves, BernoulliLeaves):
            logits = parameters["leaves.logits"][own].clip(-LOGIT_LIMIT, LOGIT_LIMIT)
            terms = log_expit((2 * columns - 1) * logits)
        else:
            variance = model.leaves.min_variance + np.exp(parameters["leaves.log_excess"][own])
            terms = norm.logpdf(columns, parameters["leaves.locations"][own], np.sqrt(variance))
        values.append(np.nansum(terms, 2))

    weights = [w for level in range(len(model.inner)) for w in log_weights(f"inner.{level}")]
    weights.append(log_weights("roots"))
    for partitions, own_weights in zip(model.graph.inner_regions, weights, strict=True):
        products = np.hstack(
            [
                (values[a][:, :, None] + values[b][:, None]).reshape(len(x), -1)
                for a, b in partitions
            ]
        )
        values.append(logsumexp(products[:, None] + own_weights, 2))
    return torch.from_numpy(values[-1] + log_weights("prior"))
