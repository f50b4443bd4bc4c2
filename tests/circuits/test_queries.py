"""Every query against enumeration, and the fast path against the float64 reference."""

from itertools import product

import numpy as np
import pytest
import torch
from scipy.stats import chisquare
from torch.testing import assert_close

from pcbench.circuits import blocks
from pcbench.circuits.poon_domingos import rectangle_graph
from pcbench.circuits.rat import RatSpn
from pcbench.circuits.region_graph import random_leaf_scopes
from tests.support.circuits import (
    DENSITIES,
    FAMILIES,
    SEEDS,
    agreeing,
    all_states,
    random_graph,
    random_made,
    random_pd,
    random_rat,
    reference_log_joint,
    reference_pd,
    with_missing,
)


def every(families):
    cases = list(product(families, SEEDS))
    names = [f"{family.__name__}-{seed}" for family, seed in cases]
    return pytest.mark.parametrize("model", cases, ids=names, indirect=True)


@pytest.fixture
def model(request):
    family, seed = request.param
    return family(seed).double()


@pytest.fixture
def states(model):
    return all_states(model.variables)


@every(DENSITIES)
def test_probabilities_sum_to_one(model, states):
    assert model(states).exp().sum().item() == pytest.approx(1, abs=1e-10)
    assert model.log_prob(states).exp().sum().item() == pytest.approx(1, abs=1e-10)


@every(FAMILIES)
def test_marginals(model, states):
    x = with_missing(states)
    assert_close(model(x).exp(), agreeing(x, states).double() @ model(states).exp())


@every(FAMILIES)
def test_conditionals(model, states):
    query = torch.rand(states.shape) < 0.5
    p = model.log_prob(states).exp()
    evidence = agreeing(states.masked_fill(query, torch.nan), states).double() @ p
    assert_close(model.conditional_log_prob(states, query).exp(), p / evidence)


@pytest.mark.parametrize(("labelled", "missing"), [(False, 0), (False, 0.3), (True, 0.15)])
@every(DENSITIES)
def test_flip_scores(model, states, labelled, missing):
    x = with_missing(states, missing * model.marginalises)
    y = torch.randint(model.classes, (len(x),)) if labelled else None
    expected = [model.log_prob((x - bit).abs(), y) for bit in torch.eye(model.variables)]
    assert_close(model.flip_log_ratios(x, y), (torch.stack(expected) - model.log_prob(x, y)).T)


@every(DENSITIES)
def test_the_logits_after_each_flip(model, states):
    expected = [model((states - bit).abs()) for bit in torch.eye(model.variables)]
    assert_close(model.flipped_logits(states), torch.stack(expected, 1))


@every(FAMILIES)
def test_completion(model, states):
    x = with_missing(states)
    posterior = agreeing(x, states) * model.log_prob(states).exp()
    means = posterior @ states / posterior.sum(1, keepdim=True)
    assert_close(model.expectation(x), means)
    assert_close(model.complete(x), means.round())


@pytest.mark.parametrize("given", ["nothing", "evidence", "class"])
@every(DENSITIES)
def test_samples_follow_the_distribution(model, states, given):
    n = 4000
    row = torch.full((1, model.variables), torch.nan, dtype=torch.float64)
    p = model.log_prob(states).exp()
    if given == "evidence" and model.marginalises:
        row[0, 1] = 1
        drawn = model.sample_missing(row.expand(n, -1))
    elif given == "class":
        p = model(states)[:, -1].exp()
        drawn = model.sample(n, torch.full((n,), model.classes - 1))
    else:
        drawn = model.sample(n)
    p = p * agreeing(row, states)[0]
    expected, counts = n * p / p.sum(), agreeing(drawn, states).sum(0).double()
    assert counts[p == 0].sum() == 0
    # Pool the rare states with the likeliest one, as the test needs enough rows in each bin.
    bins = torch.where(expected < 5, expected.argmax(), torch.arange(len(states)))
    counts, expected = (bins.bincount(values)[bins.unique()] for values in (counts, expected))
    assert chisquare(counts, expected).pvalue > 1e-4


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", [random_rat, random_pd, random_graph])
def test_gaussian_queries_match_numerical_integration(seed, family):
    model = family(seed, variables=2, gaussian=True, spread=0.7).double()
    axis = torch.linspace(-25, 25, 251, dtype=torch.float64)
    step = axis[1] - axis[0]
    density = model.log_prob(torch.cartesian_prod(axis, axis)).exp().view(251, 251)
    assert (density.sum() * step**2).item() == pytest.approx(1, abs=1e-6)

    row = torch.tensor([[axis[127], torch.nan]], dtype=torch.float64)
    line = density[127]
    assert model.log_prob(row).exp().item() == pytest.approx((line.sum() * step).item(), rel=1e-6)
    mean = (line @ axis / line.sum()).item()
    deviation = (line @ (axis - mean) ** 2 / line.sum()).sqrt().item()
    assert model.complete(row)[0].tolist() == pytest.approx([axis[127].item(), mean], abs=1e-6)
    drawn = model.sample_missing(row.expand(10_000, -1))[:, 1]
    assert drawn.mean().item() == pytest.approx(mean, abs=0.05 * deviation)
    assert drawn.std().item() == pytest.approx(deviation, rel=0.05)


@pytest.mark.parametrize("spread", [1, 30, 300])
@pytest.mark.parametrize("seed", SEEDS)
def test_fast_path_on_bits(seed, spread):
    """Large spreads saturate the leaves and put almost every weight on the floor."""
    model = random_rat(seed, variables=300, spread=spread)
    x = torch.cat([torch.zeros(1, 300), torch.ones(1, 300), model.sample(8)])
    x = torch.cat([x, 1 - x, with_missing(x), torch.full((1, 300), torch.nan)])
    assert_close(model(x).double(), reference_log_joint(model, x), rtol=1e-5, atol=1e-3)
    assert_close(model.double()(x), reference_log_joint(model, x), rtol=1e-9, atol=1e-6)


@pytest.mark.parametrize("spread", [1, 30, 300])
@pytest.mark.parametrize("seed", SEEDS)
def test_float32_flip_scores_on_extreme_circuits(seed, spread):
    model = random_rat(seed, variables=60, spread=spread)
    for x in (model.sample(1), 1 - model.sample(1)):
        scores = reference_log_joint(model, torch.cat([x, (x - torch.eye(60)).abs()])).logsumexp(1)
        expected = scores[1:] - scores[0]
        assert_close(model.flip_log_ratios(x)[0].double(), expected, rtol=0, atol=1e-3)


@pytest.mark.parametrize("scale", [1, 100, 1e6, 1e11])
@pytest.mark.parametrize("seed", SEEDS)
def test_fast_path_on_reals(seed, scale):
    model = random_rat(seed, variables=40, gaussian=True, spread=30)
    x = torch.cat([scale * torch.randn(8, 40), model.sample(4)])
    x = torch.cat([x, with_missing(x)])
    assert_close(model(x).double(), reference_log_joint(model, x), rtol=1e-5, atol=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_gaussian_made_integrates_to_one_and_samples_its_density(seed):
    model = random_made(seed, variables=2, gaussian=True, spread=0.3).double()
    axis = torch.linspace(-15, 15, 301, dtype=torch.float64)
    grid = torch.cartesian_prod(axis, axis)
    mass = model.log_prob(grid).exp() * (axis[1] - axis[0]) ** 2
    assert mass.sum().item() == pytest.approx(1, abs=1e-4)
    drawn = model.sample(20_000)
    assert_close(drawn.mean(0), mass @ grid, rtol=0, atol=0.04)
    assert_close(drawn.T @ drawn / len(drawn), grid.T * mass @ grid, rtol=0.05, atol=0.05)


@pytest.mark.parametrize("spread", [1, 300])
@pytest.mark.parametrize("seed", range(6))
def test_poon_domingos_matches_the_reference(seed, spread):
    model = random_pd(seed, variables=40, spread=spread)
    x = with_missing(torch.rand(8, 40).round(), 0.1)
    assert_close(model(x).double(), reference_pd(model, x), rtol=1e-5, atol=1e-3)


def test_poon_domingos_has_every_rectangle_and_every_cut():
    graph = rectangle_graph((28, 28), 4)
    assert (len(graph.leaf_scopes), len(graph.inner_regions)) == (16, 10**2 - 16)
    assert sum(map(len, graph.inner_regions)) == 2 * 10 * 10  # rectangles × triples of lines
    assert graph.leaf_scopes[1][:8] == (7, 8, 9, 10, 11, 12, 13, 35)


def test_the_default_size_matches_the_reference():
    model = RatSpn(69, random_leaf_scopes(69, 3, 50, 0), 3, 10, 10).requires_grad_(False)
    x = torch.rand(130, 69).round()  # more than one chunk of rows, and several blocks of regions
    assert_close(model(x).double(), reference_log_joint(model, x), rtol=1e-5, atol=0)


@pytest.mark.parametrize("gaussian", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_gradients_match_finite_differences(seed, gaussian, monkeypatch):
    monkeypatch.setattr(blocks, "ELEMENTS_PER_THREAD", 1)
    model = random_rat(seed, gaussian=gaussian).double().train()
    x = with_missing(model.sample(3), 0.2)
    names, parameters = zip(*model.named_parameters(), strict=True)

    def log_joint(*values):
        return torch.func.functional_call(model, dict(zip(names, values, strict=True)), x)

    assert torch.autograd.gradcheck(log_joint, [p.clone().requires_grad_() for p in parameters])
    if gaussian:
        assert torch.autograd.gradcheck(model, model.sample(3).requires_grad_())


def test_eval_mode_follows_changed_weights():
    model, x = random_rat(0, variables=4), all_states(4)
    before = model(x), model.flip_log_ratios(x)
    for parameter in model.parameters():
        parameter.mul_(2)
    fresh = random_rat(0, variables=4)
    fresh.load_state_dict(model.state_dict())
    assert not torch.allclose(model(x), before[0])
    assert_close((model(x), model.flip_log_ratios(x)), (fresh(x), fresh.flip_log_ratios(x)))


def test_eval_mode_still_gives_parameter_gradients():
    model, x = random_rat(0, variables=4), all_states(4)[:3]
    model(x)
    model.requires_grad_().log_prob(x).sum().backward()
    assert model.leaves.logits.grad.abs().sum() > 0


def test_flows_work_in_and_after_inference_mode():
    model = random_rat(0, variables=4)
    with torch.inference_mode():
        inside = model.flip_log_ratios(all_states(4), torch.zeros(16, dtype=torch.long))
    assert_close(inside, model.flip_log_ratios(all_states(4), [0] * 16))


def test_arrays_lists_and_empty_batches_are_accepted():
    model = random_rat(0, variables=3)
    expected = model.log_prob(torch.tensor([[1.0, 0.0, 1.0]]))
    assert_close(model.log_prob([[1, 0, 1]]), expected)
    assert_close(model.log_prob(np.array([[True, False, True]])), expected)
    assert model.log_prob(np.empty((0, 3))).shape == (0,)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.log_prob([1, 0, 1]), r"shape \(n, 3\)"),
        (lambda m: m.log_prob([[1, 0, 1, 1]]), r"shape \(n, 3\)"),
        (lambda m: m.log_prob([[1, 0.5, 1]]), "binary"),
        (lambda m: m.log_prob([[1, 0, 1]], [7]), "class indices"),
        (lambda m: m.conditional_log_prob([[1, 0, 1]], [0, 1, 2]), "boolean mask"),
        (lambda _: random_rat(0, 3, gaussian=True).log_prob([[np.inf, 0, 0]]), "within"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call(random_rat(0, variables=3))
