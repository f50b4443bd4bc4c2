"""The engine against plain recursion over the nodes. `test_queries` has its other queries."""

import numpy as np
import pytest
import torch
from scipy.stats import norm
from torch.testing import assert_close

import pcbench
from pcbench.circuits.graphs import checks
from pcbench.data.preprocessing import BIT, NUMBER, Preprocessing
from pcbench.graph import Bernoulli, Categorical, Gaussian, Indicator, Leaf, Product, Sum
from tests.support.circuits import SEEDS, all_states, random_graph, random_logical, with_missing
from tests.support.graphs import Maker, probability

KINDS = {
    "latent": {"rough": 0.3},
    "deterministic": {"cuts": 1},
    "with holes": {"cuts": 1, "holes": 0.3},
    "partly cut": {"cuts": 0.5, "holes": 0.2, "rough": 0.2},
}


def reference(roots, x):
    with np.errstate(divide="ignore"):
        return torch.tensor(np.log([probability(own, x) / len(roots) for own in roots]).T)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", SEEDS)
def test_a_graph_over_bits_has_its_own_likelihood_and_neighbours(seed, kind, tmp_path):
    roots, x = Maker(seed, [BIT] * 7, **KINDS[kind]).roots(1 + seed % 2), all_states(7)
    pcbench.save(pcbench.convert(roots), tmp_path / "model.pt")
    model = pcbench.load(tmp_path / "model.pt")
    assert_close(model(x).double(), reference(roots, x), rtol=0, atol=2e-5)
    flipped = torch.stack([reference(roots, (x - bit).abs()) for bit in torch.eye(7)], 1)
    assert_close(model.flipped_logits(x.float()).double(), flipped, rtol=0, atol=5e-5)
    assert model.log_prob(model.sample(200)).isfinite().all()


@pytest.mark.parametrize("levels", [[NUMBER] * 4, [BIT, 3, NUMBER, 5, NUMBER], [3, 4, BIT]])
@pytest.mark.parametrize("seed", SEEDS)
def test_so_has_one_over_other_kinds_also_in_other_units(seed, levels):
    roots = Maker(seed, levels).roots(2)
    model = pcbench.convert(roots)
    x = model.sample(50)
    assert_close(model(x).double(), reference(roots, x), rtol=0, atol=2e-5)
    shift, scale = zip(*[(0.0, 1.0) if own else (3.0, 0.2) for own in levels], strict=True)
    columns = Preprocessing(len(levels), tuple(range(len(levels))), shift, scale)
    scaled = model.in_units_of(columns).eval()
    assert_close(
        scaled(columns.transform(x)), model(x) + float(np.log(scale).sum()), rtol=0, atol=1e-4
    )


@pytest.mark.parametrize("family", [random_graph, random_logical])
@pytest.mark.parametrize("seed", range(4))
def test_gradients_match_finite_differences(seed, family):
    model = family(seed, 5).double()
    x = with_missing(model.sample(3), 0.2)
    names, parameters = zip(*model.train().named_parameters(), strict=True)

    def log_joint(*values):
        return torch.func.functional_call(model, dict(zip(names, values, strict=True)), x)

    starts = [own.clone().requires_grad_() for own in parameters]
    assert torch.autograd.gradcheck(log_joint, starts, fast_mode=True)


def test_extreme_parameters_keep_their_digits():
    far = pcbench.convert(Gaussian(0, 4096.0, 1e-4))
    assert far.log_prob([[4096.015625]]).item() == pytest.approx(norm.logpdf(0.015625, 0, 0.01))
    rare = pcbench.convert(Product([Bernoulli(0, 1e-30), Bernoulli(1, 1.0)]))
    assert rare.log_prob([[1, 1], [0, 0]]).tolist() == pytest.approx([np.log(1e-30), -np.inf])
    sides = [Gaussian(0, 0.0, 1.0), Gaussian(0, 100.0, 1.0)]
    tiny = pcbench.convert([Sum(sides, [1, 1e-200]), Sum(sides, [0.5, 0.5])])
    expected = norm.logpdf(0) + np.log([0.5e-200, 0.25])
    assert tiny([[100.0]])[0].tolist() == pytest.approx(expected)


def test_a_chain_may_be_deeper_than_pythons_stack():
    node = Bernoulli(0, 0.25)
    for _ in range(1200):
        node = Sum([node, Bernoulli(0, 0.25)], [0.5, 0.5])
    assert pcbench.convert(node).log_prob([[1]]).item() == pytest.approx(np.log(0.25), abs=1e-3)


def looped():
    node = Product([Leaf(0)], name="node 7")
    node.children += (Sum([node]),)
    return node


@pytest.mark.parametrize(
    ("root", "message"),
    [
        (Product([Leaf(0), Leaf(0)], name="node 3"), "not decomposable.*node 3.*variable 0"),
        (Sum([Leaf(0), Leaf(0)], [0.5, 0.6], name="node 3"), "Node 3 is not normalised.*1.1"),
        (Sum([Leaf(0), Leaf(0)], [1.5, -0.5]), "outside 0 to 1"),
        (Sum([Leaf(0), Leaf(0)], [np.nan, 1]), "not normalised"),
        (Sum([Leaf(0)], [0.5, 0.5]), "1 children and 2 weights"),
        (Sum([]), "no children"),
        (looped(), "cycle through node 7"),
        (Product([Leaf(0), Leaf(2)]), "No leaf is over variable 1"),
        (Sum([Bernoulli(0, 0.5), Gaussian(0, 0, 1)]), "variable 0 for a"),
        (Product([Indicator(0, 1), Gaussian(1, 0, 1)]), "over bits alone"),
        (Gaussian(0, 0, 0), "variance 0"),
        (Categorical(0, [0.5, 0.5, 0]), "probability 0"),
        (Leaf(10**9), "limit is 10,000"),
        (Product([Leaf(0), 3]), "got int"),
        (Product(Leaf(variable) for variable in range(51)), "more than 50 edges"),
    ],
)
def test_a_wrong_graph_is_refused_by_name(root, message, monkeypatch):
    monkeypatch.setattr(checks, "MAX_EDGES", 50)
    with pytest.raises(ValueError, match=message):
        pcbench.convert(root)


@pytest.mark.parametrize("h", [0, 1, 2, 3, 7])
@pytest.mark.parametrize("kind", list(KINDS)[1:])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_worst_case_is_exact_if_deterministic_and_else_a_bound(seed, kind, h):
    roots = Maker(seed, [BIT] * 7, **KINDS[kind]).roots(1 + seed % 2)
    model, states = pcbench.convert(roots).double(), all_states(7)
    x, fixed = torch.cat([model.sample(20), states[::40]]), [2, 3][: seed % 3]
    y = torch.randint(model.classes, (len(x),)) if seed % 4 == 1 else None
    names = [f"column_{own + 1}" for own in fixed]
    worst = pcbench.worst_case(model, x, h, y=y, fixed=names)
    differ = x[:, None] != states
    scores = model.log_prob(states) if y is None else model(states).T[y]
    truth = scores.where((differ.sum(2) <= h) & ~differ[..., fixed].any(2), torch.inf).amin(1)
    assert (worst.bound <= truth + 1e-9).all()
    assert_close(worst.found, model.log_prob(worst.x, y))
    assert (worst.x != x).sum(1).max() <= h
    assert torch.equal(worst.x[:, fixed], x[:, fixed])
    if kind != "partly cut" and (model.classes == 1 or y is not None):
        assert_close((worst.bound, worst.found), (truth, truth))


@pytest.mark.parametrize("seed", range(40))
def test_no_sum_is_called_deterministic_unless_it_is(seed):
    (root,) = Maker(seed, [BIT] * 5, cuts=0.85, holes=0.7).roots(1)
    overlaps = []

    def weigh(weights, values):
        overlaps.append((values > 0).sum(0).max() > 1)
        return weights @ values

    probability(root, all_states(5), weigh)
    assert not (any(overlaps) and pcbench.convert(root).worst_case_by == "exact search")


def test_determinism_is_proven_at_any_depth():
    ends = [Indicator(0, value) for value in (0, 1)]  # of an even and an odd number of ones
    for bit in range(1, 300):
        ends = [
            Sum([Product([ends[v ^ odd], Indicator(bit, v)]) for v in (0, 1)], [0.5, 0.5])
            for odd in (0, 1)
        ]
    worst = pcbench.worst_case(pcbench.convert(Sum(ends, [0.9, 0.1])), torch.zeros(1, 300), 2)
    assert worst.bound.item() == pytest.approx(np.log(0.1) - 299 * np.log(2))
    assert pcbench.convert(Sum(ends, [0.9, 0.1])).worst_case_by == "exact search"
