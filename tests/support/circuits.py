"""Random small circuits, and a plain float64 reference that walks their region graphs."""

import itertools
from functools import partial, reduce

import numpy as np
import torch
from scipy.special import log_expit, logsumexp, softmax
from scipy.stats import norm

import pcbench
from pcbench.baselines.made import Made
from pcbench.circuits.chow_liu import ROOT
from pcbench.circuits.class_selective import ClassSelective
from pcbench.circuits.cutset import CutsetNetwork
from pcbench.circuits.hclt import HiddenChowLiuTree
from pcbench.circuits.image_layouts import convolutional_layout
from pcbench.circuits.layered import LayeredCircuit
from pcbench.circuits.leaves import BERNOULLI, LOGIT_LIMIT, BernoulliLeaves
from pcbench.circuits.mixture import Mixture
from pcbench.circuits.poon_domingos import PoonDomingos
from pcbench.circuits.prototypes import Prototypes
from pcbench.circuits.rat import RatSpn
from pcbench.circuits.region_graph import random_leaf_scopes
from pcbench.circuits.sums import WEIGHT_FLOOR
from pcbench.circuits.windows import halving_windows, overlapping_windows
from pcbench.data.preprocessing import BIT, NUMBER
from tests.support.graphs import Maker

SEEDS = range(8)
GAUSSIAN = {"name": "gaussian", "min_variance": 0.01}


def random_rat(seed, variables=None, classes=None, gaussian=False, spread=1.5):
    """Sizes vary with the seed, and include empty leaf regions and single units."""
    random = np.random.default_rng(seed)
    depth, repetitions, leaves, sums, drawn_classes = random.integers(1, 4, 5).tolist()
    variables = variables or int(random.integers(2, 8))
    scopes = random_leaf_scopes(variables, depth, repetitions, seed)
    family = GAUSSIAN if gaussian else BERNOULLI
    model = RatSpn(variables, scopes, depth, leaves, sums, classes or drawn_classes, family)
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


def random_convolutional(seed, variables=None, spread=1.5, gaussian=False, shape=None):
    """Odd seeds have overlapping windows, as in a DGC-SPN."""
    random = np.random.default_rng(seed)
    variables = variables or int(random.integers(3, 8))
    shape = shape or ((1, variables) if variables % 2 else (2, variables // 2))
    windows = (overlapping_windows if seed % 2 else halving_windows)(shape)
    leaves, classes, local, *sums = random.integers(1, 4, 2 + len(windows)).tolist()
    dense_first = shape[0] % 2 == shape[1] % 2 == 0 and seed % 4 < 2
    layout = convolutional_layout(shape, windows, sums, local, dense_first)
    family = GAUSSIAN if gaussian else BERNOULLI
    model = LayeredCircuit(shape[0] * shape[1], layout, leaves, classes, family)
    return _randomised(model, seed, spread)


def random_pd(seed, variables=None, spread=1.5, gaussian=False, classes=None):
    random = np.random.default_rng(seed)
    variables = variables or [4, 6, 3, 6][seed % 4]
    shape = (1, variables) if variables % 2 else (2, variables // 2)
    pieces, units, drawn_classes = random.integers([2, 1, 1], 4).tolist()
    model = PoonDomingos(
        shape, pieces, units, classes or drawn_classes, GAUSSIAN if gaussian else BERNOULLI
    )
    return _randomised(model, seed, spread)


def random_selective(seed, variables=None, spread=1.5):
    """The members' family changes with the seed."""
    variables = variables or 3 + seed % 4
    family = [
        partial(random_rat, classes=1),
        random_cnet,
        random_hclt,
        partial(random_pd, classes=1),
    ]
    members = [family[seed % 4](10 * seed + label, variables) for label in range(2 + seed % 3 // 2)]
    return _randomised(ClassSelective(members), seed, spread)


def random_prototypes(seed, variables=None, spread=1.5, family=None, classes=None):
    """Over bits, unless told. Some seeds have more units than a proof bounds exactly."""
    random = np.random.default_rng(seed)
    variables = variables or int(random.integers(2, 8))
    units, drawn = int(random.choice([1, 3, 20])), int(random.integers(1, 4))
    model = Prototypes(variables, units, classes or drawn, family or {"name": "tied_bernoulli"})
    return _randomised(model, seed, spread)


def random_graph(seed, variables=None, spread=1.5, gaussian=False, classes=None, cuts=0.0):
    levels = [NUMBER if gaussian else BIT] * (variables or 2 + seed % 6)
    roots = Maker(seed, levels, cuts, rough=0.2).roots(classes or 1 + seed % 3)
    return _randomised(pcbench.convert(roots), seed, min(spread, 3) if gaussian else spread)


def random_logical(seed, variables=None, spread=1.5):
    """With indicators, but without impossible rows. Even seeds are deterministic."""
    return random_graph(seed, variables or 3 + seed % 5, spread, cuts=0.6 if seed % 2 else 1)


def random_mixture(seed, variables=None, spread=1.5):
    variables = variables or 3 + seed % 4
    family = [partial(random_rat, classes=2), random_cnet, random_hclt][seed % 3]
    members = [family(10 * seed + own, variables) for own in range(2 + seed % 2)]
    return _randomised(Mixture(members), seed, spread)


def random_made(seed, variables=None, spread=0.7, gaussian=False):
    random = np.random.default_rng(seed)
    drawn, classes, depth, width = random.integers([2, 1, 1, 2], [8, 4, 4, 12]).tolist()
    model = Made(variables or drawn, classes, depth, width, GAUSSIAN if gaussian else BERNOULLI)
    return _randomised(model, seed, spread)


FAMILIES = [
    random_rat,
    random_hclt,
    random_cnet,
    random_convolutional,
    random_pd,
    random_selective,
    random_prototypes,
    random_graph,
    random_logical,
    random_mixture,
]
DENSITIES = [*FAMILIES, random_made]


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
    values = _leaf_log_values(model, x)
    weights = [w for layer in model.inner for w in _log_weights(layer)]
    weights.append(_log_weights(model.roots))
    for partitions, own_weights in zip(model.graph.inner_regions, weights, strict=True):
        products = np.hstack([_all_products([values[a], values[b]]) for a, b in partitions])
        values.append(logsumexp(products[:, None] + own_weights, 2))
    return torch.from_numpy(values[-1] + _log_weights(model.prior))


def reference_layered(model, x):
    """The same for a LayeredCircuit, from its layout."""
    layout, values = model.structure()["layout"], _leaf_log_values(model, x)

    def products(children, dense):
        return [(_all_products if dense else sum)([values[c] for c in own]) for own in children]

    for level, layer in zip(layout["levels"], model.sums, strict=True):
        cells = zip(
            products(level["children"], level["dense"]), itertools.cycle(_log_weights(layer))
        )
        values = [logsumexp(inputs[:, None] + weights, 2) for inputs, weights in cells]
    top = products(layout["top"], layout["dense_top"])
    groups = zip(
        top if layout["selective"] else [np.hstack(top)], _log_weights(model.roots), strict=True
    )
    roots = np.hstack([logsumexp(inputs[:, None] + weights, 2) for inputs, weights in groups])
    return torch.from_numpy(roots) + model.log_class_prior.double().log_softmax(0)


def reference_pd(model, x):
    """The same for a Poon-Domingos circuit."""
    values = _leaf_log_values(model, x)
    pairs = iter([w for level in model.levels for w in _log_weights(level.pairs)])
    shares = [w for level in model.levels for w in _log_weights(level.cuts)]
    for cuts, own in zip(model.graph.inner_regions, shares, strict=True):
        products = (_all_products([values[a], values[b]])[:, None] for a, b in cuts)
        by_cut = np.stack([logsumexp(inputs + next(pairs), 2) for inputs in products], 2)
        values.append(logsumexp(by_cut + own, 2))
    return torch.from_numpy(values[-1] + _log_weights(model.prior))


def _log_weights(layer):
    return np.log(softmax(layer.logits.double().numpy(), -1) + WEIGHT_FLOOR)


def _all_products(factors):
    return reduce(lambda a, b: (a[:, :, None] + b[:, None]).reshape(len(a), -1), factors)


def _leaf_log_values(model, x):
    """For each leaf region, (n, units)."""
    x = np.asarray(x, dtype=np.float64)
    parameters = {name: value.double().numpy() for name, value in model.leaves.state_dict().items()}
    values = []
    for region, scope in enumerate(model.graph.leaf_scopes):
        columns = x[:, None, list(scope)]
        own = (region, slice(None), slice(len(scope)))
        if isinstance(model.leaves, BernoulliLeaves):
            logits = parameters["logits"][own].clip(-LOGIT_LIMIT, LOGIT_LIMIT)
            terms = log_expit((2 * columns - 1) * logits)
        else:
            variance = model.leaves.min_variance + np.exp(parameters["log_excess"][own])
            terms = norm.logpdf(columns, parameters["locations"][own], np.sqrt(variance))
        values.append(np.nansum(terms, 2))
    return values
