"""No bound may exclude a point that brute force finds."""

import itertools
from dataclasses import replace

import pytest
import torch

import pcbench
from pcbench.attacks.rules import Rules
from pcbench.attacks.threat import margin
from pcbench.circuits.prototypes import Prototypes
from pcbench.data.preprocessing import BIT, NUMBER, Preprocessing
from pcbench.errors import NumericalError
from pcbench.proofs.ball import Ball
from pcbench.proofs.bracket import Prover
from pcbench.proofs.flat import relaxation_of
from pcbench.proofs.relaxation import Guess, Relaxation, latent_parts
from pcbench.proofs.rounding import Rounding
from pcbench.proofs.worst_case import Search
from tests.support import circuits, mixed
from tests.support.proofs import (
    EDGE,
    ON_NUMBERS,
    TIED,
    balanced,
    hardened,
    neighbourhood,
    rules_for,
)

BOUNDS = torch.tensor([[-EDGE], [EDGE]])
MIXED = [
    lambda seed, levels: mixed.mixed_rat(seed, levels, 3),
    mixed.mixed_selective,
    mixed.mixed_prototypes,
    lambda seed, levels: mixed.mixed_graph(3 * seed + 1, levels),
]
NORMS = [2, torch.inf]


def rows_for(model, seed, n=6):
    """With gaps, and with unseen categories."""
    torch.manual_seed(seed)
    levels = rules_for(model).changes.levels
    words = (torch.rand(n, len(levels)) * (levels.abs() + 1)).floor()
    x = words.where(levels != 0, 1.2 * torch.randn(n, len(levels)).clamp(-2.4, 2.4))
    return circuits.with_missing(x, 0.12)


def allowance(model, x):
    ball = Ball.around(x.double(), rules_for(model), None, 2).within(0, 0)
    return Rounding(model).of_a_lead(ball)


def threat_for(model, seed):
    last = model.variables - 1
    options = (
        {},
        {"fixed": [0]},
        {"units": torch.linspace(0.5, 3, last + 1).tolist()},
        {"whole": [last]},
    )
    return rules_for(model, **options[seed % 4])


def number_case(name, seed):
    if name == "mixed":
        levels = [[3, NUMBER, BIT], [BIT, 4, NUMBER, NUMBER], [3, 2, BIT, NUMBER]][seed // 2 % 3]
        model = MIXED[seed % 3](seed, levels).float()
        rules = rules_for(model, **[{}, {"fixed": [1]}, {"whole": [len(levels) - 1]}][seed % 5 % 3])
    else:
        model = ON_NUMBERS[name](seed, 2 + (seed % 4 == 1))
        rules = threat_for(model, seed)
    points = 21 if model.variables > 2 else 101
    return (
        balanced(hardened(model, seed), rows_for(model, 99, 50)),
        rules,
        rows_for(model, seed),
        points,
    )


@pytest.mark.parametrize("name", [*ON_NUMBERS, "mixed"])
@pytest.mark.parametrize("norm", NORMS)
def test_no_point_of_a_dense_grid_lies_within_a_radius(name, norm):
    ratios = []
    for seed in range(6):
        model, rules, x, points = number_case(name, seed + 6 * (norm == 2))
        h, y = seed % 3, model(x).argmax(1)
        least = torch.full((len(x),), torch.inf, dtype=torch.float64)
        for row in range(len(x)):
            grid, changes, shifts = neighbourhood(x[row], rules, points)
            wrong = (model(grid).argmax(1) != y[row]) & (changes <= h)
            least[row] = shifts.norm(norm, 1).masked_fill(~wrong, torch.inf).min()
        # The prover is told of no point, so nothing but the bound holds it back.
        ball = Ball.around(x.double(), rules, BOUNDS, norm)
        radius = Prover(model, rules, 40, budget=0.2 * seed).relaxed(ball, y, h, least + torch.inf)
        assert (radius <= least).all(), seed
        ratios.append((radius / least)[least.isfinite() & (least > 0)])
    assert (torch.cat(ratios) > 0.7).sum() >= 5  # so the bound has been put to the test


@pytest.mark.parametrize("name", [*ON_NUMBERS, "mixed"])
def test_any_anchor_and_any_prices_give_a_bound(name):
    for seed, norm in itertools.product(range(6), NORMS):
        model, rules, x, points = number_case(name, seed)
        model, x, h, eps = model.double(), x.double(), 1 + seed % 2, 0.3 + 0.4 * seed
        y = torch.randint(model.classes, (len(x),))
        rival = (y + 1) % model.classes
        ball = Ball.around(x, rules, BOUNDS, norm).within(eps, h)
        guess = Guess(
            torch.randn_like(ball.no_move()), *(3 * torch.randn(2, len(x))).exp().double()
        )
        rivals = torch.nn.functional.one_hot(rival, model.classes).bool()
        bound = relaxation_of(model, ball).bound(ball, y, rivals, guess).lead
        for row in range(len(x)):
            grid, changes, shifts = neighbourhood(x[row], rules, points // 2)
            logits = model(grid[(changes <= h) & (shifts.norm(norm, 1) <= eps)])
            assert (logits[:, rival[row]] - logits[:, y[row]]).max() <= bound[row] + 1e-6, seed


def test_a_budget_that_the_bound_proves_is_proven_however_few_the_passes():
    model, rules, x, _ = number_case("binned", 3)
    x = rows_for(model, 0, 60)
    y, ball = model(x).argmax(1), Ball.around(x.double(), rules, BOUNDS, torch.inf)
    far = torch.full((len(x),), 3.0).double()
    provable = Prover(model, rules, 200).relaxed(ball, y, 0, far) > 0.31
    assert provable.sum() > 10
    assert (Prover(model, rules, 1, budget=0.3).relaxed(ball, y, 0, far) > 0.3)[provable].all()


def discrete_cases():
    for seed, family in itertools.product(range(8), circuits.FAMILIES):
        yield seed, family(seed, 6, spread=[1.5, 8][seed % 2])
    for seed, family in itertools.product(range(6), MIXED):
        yield seed, family(seed, [3, BIT, 4, 2]).float()


def test_counts_of_changes_equal_enumeration():
    checked = by_bound_alone = 0
    for seed, model in discrete_cases():
        if model.classes < 2:
            continue
        rules, x = rules_for(model, fixed=[1] * (seed % 3 == 0)), rows_for(model, seed, 5)
        y, prover = model(x).argmax(1), Prover(model, rules, 12, budget=seed % 3)
        proof = prover.changes(x, y, 5000)
        ball = Ball.around(x.double(), rules, None, 0)
        relaxed = prover.relaxed(ball, y, None, proof.distance + torch.inf)
        for row in range(len(x)):
            grid, changes, _ = neighbourhood(x[row], rules, 0)
            logits = model(grid)
            least = changes.double().masked_fill(logits.argmax(1) == y[row], torch.inf).min()
            assert max(relaxed[row], proof.radius[row]) <= least <= proof.distance[row], seed
            if margin(logits, y[row].expand(len(grid))).abs().min() > 1e-3:  # else a tie
                assert proof.radius[row] == least == proof.distance[row], seed
            checked += 1
            by_bound_alone += bool(latent_parts(model)) and relaxed[row] == least > 1
        found = proof.distance.isfinite()
        assert (model(proof.x_adv).argmax(1) != y)[found].all()
        assert ((proof.x_adv != x) & ~x.isnan()).sum(1)[found].equal(proof.distance[found].long())
    assert checked > 200
    assert by_bound_alone > 40


@pytest.mark.parametrize(("norm", "dual"), [("l2", 2), ("linf", 1)])
@pytest.mark.parametrize("general", [False, True])
def test_a_linear_classifier_gets_its_exact_distance(norm, dual, general, monkeypatch):
    if general:
        monkeypatch.setattr("pcbench.proofs.bracket.relaxation_of", lambda own, _: Relaxation(own))
    torch.manual_seed(0)
    model = Prototypes(30, 1, 4, TIED).eval().requires_grad_(False)
    model.leaves.log_excess.normal_()
    x = circuits.with_missing(torch.randn(8, 30), 0.1 * general)
    proof, logits = pcbench.certify(model, x, norm, fixed=["column_2"]), model(x)
    slopes = (model.leaves.locations / model.leaves.variances())[0]
    normals = (slopes[logits.argmax(1), None] - slopes) * ~x.isnan()[:, None]
    normals[..., 1] = 0
    distances = (logits.amax(1, keepdim=True) - logits) / normals.norm(dual, 2)
    exact = distances.nan_to_num(torch.inf).amin(1)
    assert ((0.98 * exact - 1e-3 < proof.radius) & (proof.radius < exact)).all()
    assert (proof.distance > exact * 0.9999).all()


@pytest.mark.parametrize("name", [*ON_NUMBERS, "mixed"])
def test_float32_stays_well_within_the_allowance(name):
    for seed in range(6):
        if name in ("mixed", "pd"):
            model = number_case(name, seed)[0]
        else:
            model = hardened(ON_NUMBERS[name](seed, [5, 60, 700][seed // 2]), seed)
        x = rows_for(model, seed, 100)
        x = x.where(rules_for(model).discrete, x * 10.0 ** torch.randint(-1, 3, (100, 1)))
        rounded, model = model(x), model.double()
        error = (rounded - model(x)).abs().amax(1)
        assert (2 * error < allowance(model, x) / 2).all(), seed


@pytest.mark.parametrize("variables", [784, 3000])
def test_the_allowance_covers_errors_that_agree(variables):
    model = Prototypes(variables, 2, 2, TIED | {"min_variance": 1e-3}).eval().requires_grad_(False)
    model.leaves.log_excess.fill_(-12)
    model.leaves.locations.copy_(torch.linspace(-0.45, -0.4, 4)[:, None])
    x = torch.linspace(-0.5, -0.35, 40)[:, None].expand(-1, variables)
    rounded = torch.cat([model(row[None]) for row in x])
    assert (2 * (rounded - model.double()(x)).abs().amax(1) < allowance(model, x) / 2).all()


@pytest.mark.parametrize(("name", "norm"), [("binned", torch.inf), ("rat", 2), ("prototypes", 2)])
def test_whole_numbers_on_a_bound_or_on_the_middle_are_covered(name, norm):
    raw = torch.cartesian_prod(*[torch.arange(5.0)] * 2)
    for seed in range(6):
        kinds, scale = ("whole",) * 2, (1.1 + 0.13 * seed,) * 2
        columns = Preprocessing(2, (0, 1), (1.7, 2.2), scale, ("a", "b"), kinds, ((), ()))
        x = torch.from_numpy(columns.transform(raw))
        ends = torch.stack([x[0], x[-1]])
        model = ON_NUMBERS[name](seed, 2)
        if name == "binned":
            model.leaves.middle.copy_(ends.sum(0) / 2)
        y = balanced(model, x)(x).argmax(1)
        same = (raw[:, None, 1] == raw[:, 1]) & (y[:, None] != y)
        least = torch.cdist(x, x).masked_fill(~same, torch.inf).amin(1).double()
        rules = Rules(columns, False, [1], (), x.device)
        ball = Ball.around(x.double(), rules, ends, norm)
        assert (Prover(model, rules, 20).relaxed(ball, y, 0, least + torch.inf) <= least).all()


@pytest.mark.parametrize("name", ["rat", "pd", "selective", "prototypes", "mixed"])
def test_no_point_of_a_dense_grid_is_below_a_bound_on_the_likelihood(name):
    gaps = []
    for seed, norm in itertools.product(range(4), NORMS):
        model, rules, x, points = number_case(name, seed + 4 * (norm == 2))
        h, eps = seed % 3, 0.2 + 0.3 * seed
        y = torch.randint(model.classes, (len(x),)) if seed % 2 else None
        worst = Search(rules, h, 2, 0, eps, norm, BOUNDS)(model, x, y)
        moved = (worst.x - x).nan_to_num()
        assert worst.x.isnan().equal(x.isnan())
        assert ((moved / rules.unit * rules.movable).norm(norm, 1) <= eps * 1.001).all()
        assert ((moved != 0) & ~rules.movable).sum(1).max() <= h
        for row in range(len(x)):
            grid, changes, shifts = neighbourhood(x[row], rules, points)
            grid = grid[(changes <= h) & (shifts.norm(norm, 1) <= eps)]
            least = (
                model.double().log_prob(grid, None if y is None else y[row].expand(len(grid))).min()
            )
            assert worst.bound[row] <= least + 1e-6 * least.abs(), seed
        gaps.append(worst.found - worst.bound)
    assert torch.cat(gaps).median() < 0.01


def test_a_proof_that_contradicts_a_point_is_an_error(monkeypatch):
    model = ON_NUMBERS["rat"](1, 3)
    x, bound = model.sample(8), Relaxation.bound
    monkeypatch.setattr(
        Relaxation,
        "bound",
        lambda self, ball, *others: bound(
            self, replace(ball, low=ball.low / 2, high=ball.high / 2), *others
        ),
    )
    with pytest.raises(NumericalError, match="contradicts a point"):
        pcbench.certify(model, x, "linf", passes=10)
