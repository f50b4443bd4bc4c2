"""Circuits over bits, categories and numbers, against enumeration."""

from itertools import product

import numpy as np
import pytest
import torch
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import CategoricalNB
from torch.testing import assert_close

import pcbench
from pcbench.baselines.mlp import Mlp
from pcbench.circuits.category_cutset import CategoryCutset
from pcbench.circuits.category_trees import information, learn_category_cutsets, sizes_of
from pcbench.circuits.em import ExpectationMaximisation
from pcbench.circuits.mixed import mixed
from pcbench.circuits.rat import RatSpn
from pcbench.circuits.region_graph import random_leaf_scopes
from pcbench.data.preprocessing import BIT, NUMBER
from pcbench.models.changes import UNSEEN_SHARE
from tests.support.circuits import agreeing, with_missing
from tests.support.mixed import (
    all_rows,
    mixed_cnet,
    mixed_graph,
    mixed_hclt,
    mixed_mixture,
    mixed_rat,
    mixed_selective,
    random_levels,
)

CASES = [
    *product([mixed_rat, mixed_hclt, mixed_selective, mixed_graph], [0, 1]),
    (mixed_cnet, 0),
    (mixed_mixture, 0),
]


@pytest.fixture(
    params=list(product(CASES, range(4))), ids=lambda p: f"{p[0][0].__name__}-{p[0][1]}-{p[1]}"
)
def case(request):
    """A circuit, every row, and its probability with each class."""
    (family, numbers), seed = request.param
    levels = random_levels(seed, numbers)
    model, (rows, volume) = family(seed, levels), all_rows(levels)
    return model, rows, model(rows).exp() * volume


def some(model, rows, joint, n=30):
    """Likely rows, rows with an unseen category, and gaps."""
    picked = rows[joint.sum(1).multinomial(n, replacement=True)]
    picked[:5, model.column_levels.index(3)] = 3
    return with_missing(picked)


def test_it_sums_to_one_and_leaves_a_share_for_the_unseen(case):
    model, rows, joint = case
    assert joint.sum() == pytest.approx(1, abs=1e-7)
    unseen = joint[rows[:, model.column_levels.index(3)] == 3]
    assert_close(unseen.sum(0), UNSEEN_SHARE * joint.sum(0))


def test_marginals_and_conditionals(case):
    model, rows, joint = case
    x = some(*case)
    numbers = torch.tensor(model.column_levels) == NUMBER

    def brute(x):
        widths = (~x.isnan() & numbers).sum(1, keepdim=True)
        return (agreeing(x, rows).double() @ joint / 0.2**widths).log()

    assert_close(model(x), brute(x), atol=1e-6, rtol=0)
    query = torch.arange(model.variables) % 2 == 0
    expected = brute(x).logsumexp(1) - brute(x.masked_fill(query, torch.nan)).logsumexp(1)
    assert_close(model.conditional_log_prob(x, query), expected, atol=1e-6, rtol=0)


@pytest.mark.parametrize("labelled", [False, True])
def test_one_pass_scores_every_change(case, labelled):
    model, x = case[0], some(*case)
    y = torch.randint(model.classes, (len(x),)) if labelled else None
    expected = []
    for variable, own in enumerate(model.column_levels):
        for value in [1 - x[:, variable]] if own == BIT else range(own):
            changed = x.clone()
            changed[:, variable] = x[:, variable] * 0 + value
            expected.append(model.log_prob(changed, y) - model.log_prob(x, y))
    assert_close(model.change_log_ratios(x, y), torch.stack(expected, 1), atol=1e-7, rtol=0)


def test_completion_takes_the_mean_of_a_number_and_the_likeliest_of_the_rest(case):
    model, rows, joint = case
    x = some(*case)
    weights = agreeing(x, rows) * joint.sum(1)
    weights /= weights.sum(1, keepdim=True)
    expected = weights @ rows
    for variable, own in enumerate(model.column_levels):
        if own:
            shares = weights @ (rows[:, variable, None] == torch.arange(max(2, own + 1))).double()
            expected[:, variable] = shares.argmax(1)
    assert_close(model.complete(x), x.where(~x.isnan(), expected), atol=1e-6, rtol=0)


def test_samples_follow_the_conditional_distribution(case):
    model, rows, joint = case
    given = torch.full((1, model.variables), torch.nan).double()
    given[0, model.column_levels.index(3)] = 1
    drawn = model.sample_missing(given.expand(4000, -1), torch.zeros(4000).long())
    weights = agreeing(given, rows)[0] * joint[:, 0]
    weights /= weights.sum()
    discrete = torch.tensor(model.column_levels) != NUMBER
    states, state = rows[:, discrete].unique(dim=0, return_inverse=True)
    seen = agreeing(drawn[:, discrete], states).double().mean(0)
    assert_close(seen, state.bincount(weights), atol=0.035, rtol=0)
    assert_close(drawn.mT @ drawn / 4000, (rows.T * weights) @ rows, atol=0.3, rtol=0.1)


def test_em_never_lowers_the_likelihood_and_the_model_can_be_stored(case, tmp_path):
    (model, rows, _), chosen = case, torch.randint(len(case[1]), (8,))
    x = with_missing(rows[chosen].clamp(-5, 5).repeat(10, 1))
    optimizer, scores = ExpectationMaximisation(model.train().requires_grad_(), lr=1), []

    def closure():
        scores.append(model.log_prob(x).sum())
        (-scores[-1]).backward()

    for _ in range(6):
        optimizer.step(closure)
    assert (torch.stack(scores).diff() > -1e-4).all()
    assert scores[-1] > scores[0] + 0.1
    pcbench.save(model.float().eval(), tmp_path / "model.pt")
    assert_close(pcbench.load(tmp_path / "model.pt")(x), model(x))


@pytest.mark.parametrize("value", [0.5, -1, 4])
def test_a_value_that_is_no_category_is_refused(value):
    for model in (mixed_rat(0, [3, NUMBER]), Mlp(2, 2, 1, 3, [3, NUMBER])):
        with pytest.raises(ValueError, match="index of its word"):
            model([[value, 0.0]])


def test_a_network_gets_one_hot_rows():
    model = Mlp(3, 2, 1, 4, [3, NUMBER, BIT])
    encoded = torch.tensor([[0.7, 1, 0, 0, 1], [-2, 0, 0, 0, 0]])
    assert_close(model([[2, 0.7, 1], [3, -2, 0]]), model.layers(encoded))


def test_the_start_is_scikit_learns_categorical_naive_bayes():
    random, levels = np.random.default_rng(0), [4, BIT, 7, 2]
    y = random.integers(3, size=200)
    x = (random.integers(sizes_of(levels), size=(200, 4)) * (y[:, None] + 1) // 2) % sizes_of(
        levels
    )
    model = RatSpn(4, random_leaf_scopes(4, 2, 6, 0, 3), 2, 3, 3, 3, mixed(levels, 0.01))
    rows, labels = torch.tensor(x).float(), torch.tensor(y)
    model.initialise(rows, labels)
    assert model.become_naive_bayes(rows, labels)
    peer = CategoricalNB(class_prior=(np.bincount(y) + 1) / 203, min_categories=sizes_of(levels))
    assert_close(
        model(rows).softmax(1).detach().double(),
        torch.tensor(peer.fit(x, y).predict_proba(x)),
        atol=1e-4,
        rtol=0,
    )


def test_trees_follow_the_information_and_cuts_follow_a_switch():
    random = np.random.default_rng(0)
    switch, first, second = random.integers(4, size=(3, 3000))
    codes = np.stack([switch, first, second, np.where(switch == 0, first, second)], 1)
    codes[:600, 0], codes[:600, 3] = 0, first[:600]
    sizes, (train, valid) = np.full(4, 4), np.split(random.permutation(codes), [2000])
    expected = mutual_info_score(train[:, 1], train[:, 3]) - 9 / 4000
    assert information(train, sizes)[1, 3] == pytest.approx(expected)
    scores = []
    for depth in (0, 7):
        model = CategoryCutset([4] * 4, learn_category_cutsets(train, valid, sizes, depth, 10, 1.0))
        model.initialise(torch.from_numpy(train))
        scores.append(model.log_prob(valid).mean().item())
    truth = 0.4 * np.log(0.4) + 0.6 * np.log(0.2) + 2 * np.log(0.25)
    assert scores[0] < truth - 0.5 < truth - 0.15 < scores[1]
