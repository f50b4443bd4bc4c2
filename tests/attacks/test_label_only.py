"""The attacks that see only predicted classes, on linear classifiers, where distances are known."""

from functools import partial

import numpy as np
import pytest
import torch

from pcbench.attacks.art import boundary, hop_skip_jump
from pcbench.attacks.norm_bounded import Attack
from pcbench.attacks.opt import opt
from tests.attacks.test_classifier_attacks import NORMAL, attack, linear, many_classes, verified

SEARCHES = {"opt": (opt, 30), "boundary": (boundary, 300), "hsj": (hop_skip_jump, 3)}


def run(name, model, x, steps=None, bounds=None):
    search, usual = SEARCHES[name]
    search = partial(search, steps=steps or usual, max_queries=30000)
    return verified(Attack(search, len(x), minimises=True), model, x, bounds=bounds)


@pytest.mark.parametrize(
    ("name", "variables", "steps", "slack"),
    [
        ("opt", 1, 3, 1.001),
        ("opt", 20, 30, 1.001),
        ("opt", 300, 150, 1.01),
        ("boundary", 10, 400, 1.01),
    ],
)
def test_it_ends_at_the_distance_of_a_hyperplane(name, variables, steps, slack):
    model, x = many_classes(variables, 2), torch.randn(3, variables)
    normal = model.layers[0].weight.diff(dim=0)
    ratios = run(name, model, x, steps).distance / (model(x).diff()[:, 0].abs() / normal.norm())
    assert 1 - 1e-4 < ratios.min() <= ratios.max() < slack


@pytest.mark.parametrize("name", ["opt", "boundary"])
def test_it_follows_a_bound_that_hides_the_closest_point(name):
    """3a = 4b meets b = 0.3 at a = 0.4. Without the bound, the closest point has b = 0.48."""
    x, bounds = torch.tensor([[1.0, 0.0]]), torch.tensor([[-9, -9], [9, 0.3]])
    found = run(name, linear(), x, bounds=bounds).x_adv
    np.testing.assert_allclose(found, [[0.4, 0.3]], atol=0.005)


@pytest.mark.parametrize("name", SEARCHES)
def test_only_the_classes_and_the_seed_decide_the_result(name):
    model, x = many_classes(6, 3), torch.randn(3, 6)
    asked = []
    model.register_forward_hook(lambda _, rows, logits: asked.append(len(logits)))
    first = run(name, model, x, steps=3)
    assert 0 < sum(asked) - first.queries.sum() <= 200 + 7 * len(x)  # anchors, and our checks
    model.register_forward_hook(lambda _, rows, logits: logits + logits.softmax(1))
    np.testing.assert_allclose(run(name, model, x[1:], steps=3).x_adv, first.x_adv[1:], atol=1e-3)


@pytest.mark.parametrize(
    "arguments", ["hsj norm=l2", "hsj norm=linf", "opt", "boundary attack.steps=100"]
)
def test_it_stops_at_its_cap_with_the_closest_point_so_far(arguments):
    x, distances = torch.tensor([[1, -1], [-2, 0.5], [0.3, 1]]), []
    for cap in (20, 1000):
        _, outcome = attack(
            linear(), x, x @ NORMAL > 0, f"attack={arguments} attack.max_queries={cap}"
        )
        assert outcome.samples["success"].all()
        assert cap / 2 < outcome.samples["queries"].min() <= outcome.samples["queries"].max() <= cap
        distances.append(outcome.samples["distance"].mean())
    truth = float((x @ NORMAL).abs().mean()) / (7 if "linf" in arguments else 5)
    assert distances[0] > 1.02 * distances[1] > 1.02 * truth
