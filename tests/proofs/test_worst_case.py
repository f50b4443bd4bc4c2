"""The exact search and the certificate, against enumeration of the ball."""

import pytest
import torch
from torch.testing import assert_close

import pcbench
from pcbench.attacks.hamming import greedy, greedy_on_evidence, mislead
from pcbench.attacks.threat import margin
from pcbench.baselines.mlp import Mlp
from pcbench.circuits import cutset
from pcbench.proofs.exact import exact
from tests.support.circuits import (
    DENSITIES,
    FAMILIES,
    SEEDS,
    all_states,
    random_cnet,
    random_graph,
    random_hclt,
    random_mixture,
    random_pd,
    random_rat,
    random_selective,
    with_missing,
)

VARIABLES = 8
BUDGETS = [0, 1, 2, 3, 5, VARIABLES, 99]


def true_minimum(model, x, h, y=None):
    masks = all_states(model.variables)
    ball = (x[:, None] - masks[masks.sum(1) <= h]).abs()
    labels = None if y is None else y.repeat_interleave(ball.shape[1])
    return model.log_prob(ball.flatten(0, 1), labels).view(ball.shape[:2]).amin(1)


def some_rows(n=24):
    return torch.rand(n, VARIABLES, dtype=torch.float64).round()


@pytest.mark.parametrize("h", BUDGETS)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_exact_search_equals_brute_force(seed, h, monkeypatch):
    monkeypatch.setattr(cutset, "BLOCK_ELEMENTS", 400)
    model, x = random_cnet(seed, VARIABLES, spread=3).double(), some_rows()
    worst = pcbench.worst_case(model, x, h)
    assert (worst.x != x).sum(1).max() <= h
    assert_close(model.log_prob(worst.x), true_minimum(model, x, h))
    assert_close((worst.found, worst.bound), (model.log_prob(worst.x),) * 2)


@pytest.mark.parametrize("h", BUDGETS)
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "family", [random_rat, random_hclt, random_pd, random_selective, random_graph, random_mixture]
)
def test_the_bound_and_the_point_enclose_the_true_minimum(family, seed, h):
    model = family(seed, VARIABLES, spread=[1, 3, 20][seed % 3]).double()
    x = with_missing(some_rows(), 0.2 * (seed % 4 == 3 and model.worst_case_by == "convexity"))
    y = torch.randint(model.classes, (len(x),)) if (seed + h) % 2 else None
    worst = pcbench.worst_case(model, x, h, steps=1 + seed % 4, branchings=seed % 5, y=y)
    truth = true_minimum(model, x, h, y)
    assert (worst.bound <= truth + 1e-9).all()
    assert (truth <= worst.found + 1e-9).all()
    assert (worst.found <= model.log_prob(greedy(model, x, h, y), y) + 1e-9).all()
    assert_close(worst.found, model.log_prob(worst.x, y))
    assert (worst.x - x).abs().nansum(1).max() <= h
    assert torch.equal(worst.x.isnan(), x.isnan())
    if h <= 1:
        assert_close(worst.bound, truth)


@pytest.mark.parametrize("seed", range(4))
def test_enough_branching_closes_the_gap(seed):
    model, x = random_hclt(seed, VARIABLES, spread=3).double(), some_rows()
    worst = pcbench.worst_case(model, x, 3, steps=3, branchings=100)
    assert_close(worst.bound, true_minimum(model, x, 3), rtol=0, atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_float32_model_is_bounded_in_float64_and_left_alone(family):
    model = family(1, VARIABLES)
    with torch.inference_mode():
        worst = pcbench.worst_case(model, some_rows().numpy(), 2)
    assert (worst.x.dtype, worst.bound.dtype) == (torch.float32, torch.float64)
    assert model.log_prob(worst.x).dtype == torch.float32
    assert pcbench.worst_case(model, some_rows(0), 2).bound.shape == (0,)


@pytest.mark.parametrize(
    ("model", "x", "h", "message"),
    [
        (Mlp(2, 2, 1, 2), [[0, 1]], 1, "needs a circuit"),
        (random_rat(0, 2, gaussian=True), [[0, 1]], 1, "how far they may move"),
        (random_rat(0, 2), [[0, 1]], -1, "at least 0"),
        (random_cnet(0, 2), [[0, torch.nan]], 1, "complete rows"),
    ],
)
def test_bad_input_is_refused(model, x, h, message):
    with pytest.raises(ValueError, match=message):
        pcbench.worst_case(model, x, h)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("family", FAMILIES)
def test_the_evidence_attack_takes_the_best_flip_of_the_evidence(family, seed):
    model, x = family(seed, VARIABLES).double(), some_rows()
    query = torch.arange(VARIABLES) % 2 == 0
    moves = [torch.zeros(VARIABLES), *torch.eye(VARIABLES)[~query]]
    scores = torch.stack([model.conditional_log_prob((x - move).abs(), query) for move in moves])
    found = greedy_on_evidence(model, x, 1, query)
    assert_close(model.conditional_log_prob(found, query), scores.amin(0))
    assert torch.equal(greedy_on_evidence(model, x, 3, query)[:, query], x[:, query])


@pytest.mark.parametrize("seed", [1, 5, 9])
def test_the_exact_search_of_one_cutset_network_for_each_class(seed):
    model, x = random_selective(seed, VARIABLES).double(), some_rows()
    y = torch.randint(model.classes, (len(x),))
    states = all_states(VARIABLES)
    within = model(states).T[y].where(torch.cdist(x, states, p=1) <= 3, torch.inf)
    assert_close(model.log_prob(exact(model, x, 3, y), y), within.amin(1))


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("family", DENSITIES)
def test_one_flip_misleads_whenever_any_can_and_more_never_help_the_model(family, seed):
    model, x = family(seed, VARIABLES).double(), some_rows()
    if model.classes == 1:
        assert torch.equal(mislead(model, x, 2, torch.zeros(len(x), dtype=torch.long)), x)
        return
    y, flips = model(x).argmax(1), torch.cat([torch.zeros(1, VARIABLES), torch.eye(VARIABLES)])
    least = torch.stack([margin(model((x - flip).abs()), y) for flip in flips]).amin(0)
    once, thrice = (mislead(model, x, h, y) for h in (1, 3))
    assert_close(margin(model(once), y), least)
    assert (margin(model(thrice), y) <= least + 1e-9).all()
    assert torch.equal(thrice[least < -1e-9], once[least < -1e-9])
    assert (thrice != x).sum(1).max() <= 3
