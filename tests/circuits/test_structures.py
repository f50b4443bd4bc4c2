"""Chow-Liu trees, cutset networks and hidden trees, against peers and enumeration."""

import itertools

import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import minimum_spanning_tree
from sklearn.metrics import mutual_info_score
from torch.testing import assert_close

from pcbench.circuits.chow_liu import (
    ROOT,
    centred_chow_liu_tree,
    depths,
    learn_cutset_network,
    mutual_information,
    spanning_tree,
)
from pcbench.circuits.cutset import CutsetNetwork
from pcbench.circuits.hclt import HiddenChowLiuTree
from pcbench.circuits.region_graph import StructureError
from tests.support.circuits import (
    SEEDS,
    agreeing,
    all_states,
    random_cnet,
    random_hclt,
    with_missing,
)


def learned(train, valid, max_depth=20):
    model = CutsetNetwork(*learn_cutset_network(train.numpy(), valid.numpy(), max_depth, 10, 1))
    model.initialise(train)
    return model


def test_mutual_information_equals_scikit_learns():
    x = random_cnet(1, 5).sample(300).numpy()
    information = mutual_information(x, smoothing=1e-9)
    for a, b in itertools.permutations(range(5), 2):
        assert information[a, b] == pytest.approx(mutual_info_score(x[:, a], x[:, b]), abs=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_the_spanning_tree_weighs_as_much_as_scipys(seed):
    weights = np.random.default_rng(seed).random((12, 12))
    weights += weights.T
    parents = spanning_tree(weights)
    assert depths(parents.tolist()).tolist().count(0) == 1
    assert weights[np.arange(1, 12), parents[1:]].sum() == pytest.approx(
        -minimum_spanning_tree(-weights).sum()
    )


def test_a_markov_chain_is_recovered_and_rooted_in_the_middle():
    chain = (torch.rand(2000, 7) < 0.1).cumsum(1) % 2
    assert centred_chow_liu_tree(chain.float().numpy()) == [1, 2, 3, ROOT, 3, 4, 5]


def test_a_cut_is_kept_only_where_validation_rows_support_it():
    def parity(n):
        x = torch.rand(n, 3).round()
        x[:, 2] = (x[:, 0] + x[:, 1]) % 2
        return x

    valid = parity(200)
    assert learned(parity(800), valid).log_prob(valid).mean() > -2 * np.log(2) - 0.05
    assert learned(parity(800), valid, max_depth=0).log_prob(valid).mean() < -2
    assert len(learned(parity(800), torch.rand(200, 3).round()).paths) == 1


def test_parameters_are_laplace_estimates():
    model = CutsetNetwork([[(0, 0)], [(0, 1)]], [[ROOT, ROOT, 1], [ROOT, 2, ROOT]])
    model.initialise(torch.tensor([[0, 1, 1], [0, 1, 0], [0, 1, 1], [1, 0, 0.0]]))
    assert model.log_prob([[0, 1, 1]]).exp().item() == pytest.approx(4 / 6 * 4 / 5 * 3 / 5)
    assert model.count_parameters() == 2 + 2 * (2 + 4)


@pytest.mark.parametrize("columns", ["constant", "duplicate", "independent", "single"])
def test_degenerate_columns_give_valid_models(columns):
    bits = torch.rand(120, 5).round()
    x = {
        "constant": torch.tensor([0.0, 1, 0, 1, 1]).expand(120, 5),
        "duplicate": bits[:, [0, 0, 0, 1, 1]],
        "independent": bits,
        "single": bits[:, :1],
    }[columns]
    hclt = HiddenChowLiuTree(centred_chow_liu_tree(x.numpy()), states=3)
    hclt.initialise(x)
    for model in (hclt, learned(x[:90], x[90:]), learned(x, x, max_depth=0)):
        scores = model.log_prob(all_states(x.shape[1]))
        assert scores.isfinite().all()
        assert scores.exp().sum().item() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("seed", SEEDS)
def test_most_probable_explanations(seed):
    model = random_cnet(seed).double()
    states = all_states(model.variables)
    x = with_missing(states, 0.6)
    best = model.log_prob(states).where(agreeing(x, states), -torch.inf).argmax(1)
    assert_close(model.most_probable(x), states[best])


@pytest.mark.parametrize("spread", [1, 100])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_hidden_tree_equals_the_sum_over_its_hidden_states(seed, spread):
    model = random_hclt(seed, variables=5, spread=spread)
    order = [variable for (variable,) in model.graph.leaf_scopes]
    logits = model.leaves.logits[..., 0].double().clamp(-16, 16)
    x = all_states(5)
    terms = []
    for hidden in itertools.product(range(model.states), repeat=5):
        term = model.root().double()[hidden[0]].log()
        for place, variable in enumerate(order):
            sign = 2 * x[:, variable] - 1
            term = term + (sign * logits[place, hidden[place]]).sigmoid().log()
            if place:
                above = hidden[order.index(model.parents[variable])]
                term = term + model.transitions().double()[place - 1, above, hidden[place]].log()
        terms.append(term)
    assert_close(model.log_prob(x).double(), torch.stack(terms).logsumexp(0), rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize(
    "build",
    [
        lambda: HiddenChowLiuTree([ROOT, 2, 1], 2),
        lambda: HiddenChowLiuTree([ROOT, ROOT, 1], 2),
        lambda: CutsetNetwork([[(0, 0)]], [[ROOT, ROOT]]),
        lambda: CutsetNetwork([[(0, 0)], [(1, 1)]], [[ROOT, ROOT]] * 2),
        lambda: CutsetNetwork([[(0, 0)], [(0, 1)]], [[ROOT, 0]] * 2),
    ],
)
def test_invalid_structures_are_refused(build):
    with pytest.raises(StructureError):
        build()
