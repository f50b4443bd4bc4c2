"""Norm-bounded attacks and their rules, on linear classifiers, where the answers are known."""

import math
from functools import partial
from itertools import product

import numpy as np
import pytest
import torch
from scipy.optimize import linprog
from torch.testing import assert_close

from pcbench.attacks.art import fgm
from pcbench.attacks.min_norm import min_norm
from pcbench.attacks.norm_bounded import Attack, run_verified
from pcbench.attacks.pgd import pgd
from pcbench.attacks.threat import Anchors, Threat
from pcbench.baselines.mlp import Mlp
from pcbench.circuits.rat import RatSpn
from pcbench.circuits.region_graph import random_leaf_scopes
from pcbench.data.dataset import Dataset, Split
from pcbench.data.preprocessing import Preprocessing
from pcbench.evaluation.bench import Bench
from pcbench.evaluation.clean import clean_metrics
from pcbench.evaluation.sampling import rows_to_attack, stratified_sample
from pcbench.models.base import Model
from pcbench.results.distances import black_box_warnings
from tests.support.circuits import GAUSSIAN
from tests.support.commands import command_for

NORMAL = torch.tensor([3.0, -4.0])
WIDE = torch.tensor([[-9.0, -9.0], [9.0, 9.0]])
MIN_NORM = Attack(min_norm, batch_size=100, minimises=True)
NORMS = [("l2", 5), ("linf", 7)]  # with NORMAL's dual norm


def linear(scale=1.0, bias=0.0):
    """Predicts class 1 where scale × NORMAL · x + bias > 0."""
    model = Mlp(2, classes=2, depth=0, width=2).eval().requires_grad_(False)
    model.layers[0].weight.copy_(torch.stack([torch.zeros(2), scale * NORMAL]))
    model.layers[0].bias[1] = bias
    return model


def many_classes(variables, classes):
    model = Mlp(variables, classes, depth=0, width=variables).eval().requires_grad_(False)
    model.layers[0].bias.normal_(0, 0.3)
    return model


def attack(model, x, y, arguments="attack=fgm"):
    split = Split(np.float32(x), np.int64(y))
    data = Dataset(split, split, split, Preprocessing.identity(2), WIDE.numpy(), False, ("a", "b"))
    outcome = command_for(arguments).cell.attack.run(model, data, Bench(0))
    return clean_metrics(model, data) | outcome.metrics, outcome


def verified(attack, model, x, norm=2, bounds=None):
    bounds = torch.tensor([[-50.0], [50.0]]).expand(2, x.shape[1]) if bounds is None else bounds
    anchors = torch.randn(200, x.shape[1], generator=torch.Generator().manual_seed(1))
    threat = Threat(norm, bounds, Anchors(model, anchors.clamp(*bounds)))
    return run_verified(attack, model, x, model(x).argmax(1), threat)


def one_step(eps):
    return Attack(partial(fgm, eps=eps), batch_size=100, minimises=False)


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
@pytest.mark.parametrize(("norm", "dual"), NORMS)
@pytest.mark.parametrize("name", ["fgm", "pgd"])
def test_a_bounded_attack_fools_exactly_the_points_within_reach(name, norm, dual, scale):
    x = torch.randn(300, 2)
    _, outcome = attack(linear(scale), x, x @ NORMAL > 0, f"attack={name} norm={norm}")
    within_reach = (x @ NORMAL).abs() / dual < 0.3
    assert 20 < within_reach.sum() < 280
    expected = torch.where(within_reach, 0.3, torch.inf)
    np.testing.assert_allclose(outcome.samples["distance"], expected, rtol=1e-4)
    assert not outcome.warnings


@pytest.mark.parametrize(("norm", "dual"), NORMS)
@pytest.mark.parametrize(("name", "slack"), [("hsj", 1.01), ("cw", 1.6), ("ensemble", 1.01)])
def test_minimising_attacks_come_close_to_the_true_distance(name, slack, norm, dual):
    x = np.array([[1, -1], [-2, 0.5], [0.3, 1], [2.5, -1]])  # the last lies beyond 1 in ℓ∞
    lead = x @ NORMAL.numpy()
    metrics, outcome = attack(linear(), x, lead > 0, f"attack={name} norm={norm}")
    ratios = outcome.samples["distance"] / (abs(lead) / dual)
    assert 1 - 1e-5 < ratios.min() <= ratios.max() < slack
    assert metrics["attack/queries"] > 10
    assert metrics["attacked/loss"] >= math.log(2) - 1e-4
    assert metrics["attacked/accuracy"] == 0


def test_the_ensemble_keeps_each_rows_best_and_repeats():
    x = torch.randn(4, 2)
    arguments = "attack=ensemble attack.min_norm_steps=3 attack.hsj_steps=3"
    first, again = (attack(linear(), x, x @ NORMAL > 0, arguments)[1].samples for _ in range(2))
    members = [first[f"distance_{name}"] for name in ("min_norm", "cw", "hsj")]
    assert (first["distance"] == np.min(members, 0)).all()
    assert (first["distance_hsj"] == again["distance_hsj"]).all()


@pytest.mark.parametrize(("variables", "classes"), [(2, 2), (20, 10), (300, 15)])
@pytest.mark.parametrize(("norm", "dual"), [(2, 2), (math.inf, 1)])
def test_min_norm_is_within_one_percent_on_a_linear_classifier(norm, dual, variables, classes):
    model, x = many_classes(variables, classes), torch.randn(100, variables)
    logits, weight = model(x).double(), model.layers[0].weight.double()
    y = logits.argmax(1)
    slopes = torch.linalg.vector_norm(weight[y, None] - weight, dual, dim=2)
    truth = ((logits.amax(1, keepdim=True) - logits) / slopes).nan_to_num(torch.inf).amin(1)
    found = verified(MIN_NORM, model, x, norm).distance.double()
    assert (found >= truth - 1e-6).all()
    assert (found <= 1.01 * truth + 1e-6).all()


def test_min_norm_matches_a_linear_program_where_the_bounds_bind():
    model = many_classes(12, 2)
    model.layers[0].bias.zero_()
    x, bounds = torch.randn(20, 12).clamp(-0.5, 0.5), torch.tensor([[-0.5], [0.5]]).expand(2, 12)
    normal = (model.layers[0].weight[1] - model.layers[0].weight[0]).numpy()
    within = np.block([[np.eye(12), -np.ones((12, 1))], [-np.eye(12), -np.ones((12, 1))]])
    truth = [
        linprog(
            [0] * 12 + [1],
            within,
            np.zeros(24),
            [[*normal, 0]],
            [-normal @ row],
            [*((-0.5 - value, 0.5 - value) for value in row), (0, None)],
        ).fun
        for row in x.numpy()
    ]
    found = verified(MIN_NORM, model, x, math.inf, bounds).distance
    np.testing.assert_allclose(found, truth, rtol=0.01)


@pytest.mark.parametrize("norm", [2, math.inf])
@pytest.mark.parametrize("attack", [one_step(0.5), MIN_NORM], ids=["fgm", "min_norm"])
def test_the_scale_of_the_logits_changes_nothing(attack, norm):
    model, x = Mlp(6, 3, depth=2, width=20).eval().requires_grad_(False), torch.randn(40, 6)
    plain = verified(attack, model, x, norm).distance
    model.register_forward_hook(lambda model, x, logits: 1000 * logits)
    assert plain.isfinite().sum() > 5
    assert_close(verified(attack, model, x, norm).distance, plain, rtol=1e-3, atol=0)


class Switches(Model):
    """Class 1 wins once enough variables have passed their thresholds. Each one's pull is faint
    until then, so there is a local optimum for every set of them."""

    def __init__(self, variables):
        super().__init__(variables, 2)
        self.thresholds = torch.nn.Parameter(1 + torch.rand(variables), requires_grad=False)
        self.gains = 0.5 + torch.rand(variables)

    def structure(self):
        return {}

    def forward(self, x):
        passed = (4 * (self.as_rows(x) - self.thresholds)).sigmoid()
        return torch.stack([torch.full((len(x),), 3.3), passed @ self.gains], 1)


def test_min_norm_finds_the_best_of_many_local_optima():
    model, x = Switches(40).eval(), 0.3 * torch.randn(20, 40)
    # A knapsack: for each total gain, in steps of 0.001, the least squared distance.
    steps = torch.linspace(0, 3, 151)
    truth = []
    for row in x:
        gains = (4 * (row + steps[:, None] - model.thresholds)).sigmoid() * model.gains
        needed = round(1000 * (3.3 - float(gains[0].sum())))
        least = torch.where(torch.arange(needed + 1) == 0, 0, torch.inf)
        for gain in (1000 * (gains - gains[0])).long().T:
            before = (torch.arange(needed + 1) - gain[:, None]).clamp_min(0)
            least = (least[before] + steps[:, None] ** 2).amin(0)
        truth.append(least[-1].sqrt())
    bounds = torch.tensor([[-4.0], [4.0]]).expand(2, 40)
    ratios = verified(MIN_NORM, model, x, bounds=bounds).distance / torch.stack(truth)
    assert 0.98 < ratios.min() <= ratios.max() < 1.02


@pytest.mark.parametrize("norm", [2, math.inf])
def test_pgd_fools_every_row_that_min_norm_does_where_one_run_does_not(norm):
    """Narrow classes lie so far apart in likelihood that the margin is flat around most rows."""
    y = torch.arange(600) % 5
    rows = torch.randn(5, 8)[y] + 0.2 * torch.randn(600, 8)
    model, x = RatSpn(8, random_leaf_scopes(8, 2, 5, 0), 2, 3, 3, 5, GAUSSIAN), rows[:64]
    model.eval().requires_grad_(False).initialise(rows, y)
    closest = verified(MIN_NORM, model, x, norm).distance
    eps = float(closest.quantile(0.7))

    def fooled(**settings):
        search = partial(pgd, eps=eps, steps=40, **settings)
        result = verified(Attack(search, 64, minimises=False), model, x, norm)
        assert torch.linalg.vector_norm(result.x_adv - x, norm, dim=1).max() <= eps * 1.0001
        return result.distance.isfinite()

    within_reach = closest < eps
    assert fooled(rivals=9, from_boundary=True)[within_reach].all()
    assert fooled(rivals=1, from_boundary=False).sum() < 0.9 * within_reach.sum()


@pytest.mark.parametrize("name", ["pgd", "min_norm"])
def test_a_model_may_answer_in_double_precision(name):
    x, model = torch.randn(20, 2), linear()
    _, single = attack(model, x, x @ NORMAL > 0, f"attack={name}")
    model.register_forward_hook(lambda _, rows, logits: logits.double())
    _, double = attack(model, x, x @ NORMAL > 0, f"attack={name}")
    np.testing.assert_allclose(double.samples["distance"], single.samples["distance"], rtol=1e-3)


def test_bounds_come_from_the_caller_and_may_pin_a_feature():
    bounds = torch.tensor([[-0.1, 0.0], [5.0, 0.0]])
    result = verified(one_step(1.0), linear(), torch.tensor([[0.1, 0.0]]), bounds=bounds)
    assert result.x_adv.tolist() == [[pytest.approx(-0.1), 0]]
    assert result.distance.item() == pytest.approx(0.2)


@pytest.mark.parametrize("search", [lambda o, x, y, t: x, lambda o, x, y, t: x * torch.nan])
def test_a_search_that_finds_nothing_has_infinite_distance(search):
    result = verified(Attack(search, 1, minimises=True), linear(), torch.tensor([[1.0, 0]]))
    assert result.distance.item() == math.inf


def test_metrics_count_failures_and_clean_mistakes():
    x = [[0.1, 0], [2, 0], [3, 0], [-1, 0]]  # fooled, safe, safe, wrong to begin with
    metrics, outcome = attack(linear(), x, [1, 1, 1, 1])
    assert outcome.samples["indices"].tolist() == [0, 1, 2]
    assert metrics["clean/accuracy"] == 0.75
    assert metrics["attacked/accuracy"] == pytest.approx(0.5)
    assert metrics["attack/success_rate"] == pytest.approx(1 / 3)
    assert metrics["distance/mean"] == pytest.approx(0.3)
    assert metrics["distance/median"] == math.inf
    assert not outcome.warnings


@pytest.mark.parametrize(
    ("name", "norm"),
    [
        *product(["fgm", "pgd", "cw", "hsj", "min_norm", "ensemble"], ["l2", "linf"]),
        *product(["boundary", "opt"], ["l2"]),
    ],
)
def test_a_classifier_of_one_class_has_no_adversarial_example(name, norm):
    model = linear(scale=0, bias=1)
    metrics, outcome = attack(model, [[0, 0], [1, 1]], [1, 0], f"attack={name} norm={norm}")
    assert outcome.samples["success"].tolist() == [False]
    assert metrics["attack/success_rate"] == 0
    assert metrics["distance/mean"] == math.inf
    assert "gradient vanishes on 1 of 1" in outcome.warnings[0]
    assert name in ("fgm", "pgd") or "No adversarial example found for 1" in outcome.warnings[1]


def test_a_classifier_that_is_always_wrong_is_not_attacked():
    metrics, outcome = attack(linear(), [[1, 0]], [0])
    assert metrics["attacked/accuracy"] == metrics["attack/samples"] == 0
    assert "none was attacked" in outcome.warnings[0]


def test_a_black_box_attack_that_wins_is_flagged():
    hsj = np.ones(10)
    assert not black_box_warnings({"hsj": hsj, "min_norm": 1.01 * hsj, "cw": 2 * hsj}, ["hsj"])
    beaten = {"hsj": hsj, "min_norm": np.r_[np.inf, 1.1, hsj[2:]]}
    assert "on 2 of 10" in black_box_warnings(beaten, ["hsj"])[0]


@pytest.mark.parametrize("seed", range(5))
def test_samples_are_stratified_and_shared_between_models(seed):
    y = np.random.default_rng(seed).permutation([0] * 60 + [1] * 30 + [2] * 10)
    indices = stratified_sample(y, 20, seed)
    assert len(set(indices)) == 20
    assert np.bincount(y[indices]).tolist() == [12, 6, 2]
    assert stratified_sample(y, 500, seed).tolist() == list(range(100))

    perfect = rows_to_attack(y, np.full(100, True), 20, seed)
    other = rows_to_attack(y, np.arange(100) != perfect[0], 20, seed)
    assert np.bincount(y[perfect]).tolist() == [12, 6, 2]
    assert perfect[0] not in other
    assert len(np.intersect1d(perfect, other)) >= 18
