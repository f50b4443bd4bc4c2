"""The proofs as users call them."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import pcbench
from pcbench.baselines.mlp import Mlp
from pcbench.circuits.prototypes import Prototypes
from pcbench.errors import PcbenchError
from tests.support.circuits import random_hclt, random_prototypes, random_rat
from tests.support.commands import TINY, run_cell
from tests.support.mixed import mixed_table, write_mixed_table
from tests.support.proofs import TIED


def vote(variables):
    """Two classes that count the bits: a row is of the second if most of them are set."""
    model = Prototypes(variables, 1, 2, {"name": "tied_bernoulli"}).eval().requires_grad_(False)
    model.leaves.logits.copy_(torch.tensor([-9.0, 9.0])[:, None])
    return model


@pytest.mark.parametrize(("variables", "k"), [(1001, 2), (99, 3)])
def test_enumeration_alone_closes_a_bracket_at_the_stated_sizes(variables, k, monkeypatch):
    monkeypatch.setattr("pcbench.proofs.bracket.latent_parts", lambda model: [])
    x = (torch.arange(variables) < torch.tensor([[k], [k - 1]]) + variables // 2 + 1).float()
    proof = pcbench.certify(vote(variables), x, "l0")
    assert proof.radius.tolist() == proof.distance.tolist() == [k + 1, k]
    assert pcbench.certify(vote(variables), x, "l0", limit=50).radius.tolist() == [2, 2]


def test_the_bound_reaches_far_beyond_enumeration():
    proof = pcbench.certify(vote(201), (torch.arange(201) < 140).float()[None], "l0")
    assert proof.radius.item() == proof.distance.item() == 40


def test_bounds_and_units_enter_the_proof():
    model = Prototypes(2, 1, 2, TIED).eval().requires_grad_(False)
    model.leaves.locations.copy_(
        torch.tensor([[-1.0, -1.0], [1.0, 1.0]])
    )  # the boundary: a + b = 0
    x = [[1.0, 1.0]]
    for arguments, exact in [
        ({}, 2**0.5),
        ({"bounds": [[0.5, -9], [9, 9]]}, (0.5**2 + 1.5**2) ** 0.5),
        ({"bounds": [-2, 2], "units": "range", "norm": "linf"}, 0.25),
        ({"fixed": ["column_1"], "units": {"column_2": 4}}, 0.5),
        ({"bounds": [0.5, 2]}, torch.inf),
    ]:
        proof = pcbench.certify(model, x, **arguments)
        assert 0.98 * exact <= proof.radius.item() <= exact <= proof.distance.item() <= 1.02 * exact


def test_the_worst_case_of_one_gaussian_has_a_closed_form():
    model = Prototypes(3, 1, 1, TIED).eval().requires_grad_(False)
    x, mean = torch.randn(5, 3), model.leaves.locations[0]
    away = (x - mean) / (x - mean).norm(dim=1, keepdim=True)
    for norm, way in (("l2", away), ("linf", away.sign())):
        with torch.inference_mode():
            worst = pcbench.worst_case(
                model, x.clone(), eps=0.7, norm=norm, y=torch.zeros(5).long()
            )
        exact = model.log_prob(x + 0.7 * way).double()
        assert_close((worst.bound, worst.found), (exact, exact), rtol=0, atol=0.01)


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (Mlp(2, 2, 1, 2), {}, "Only a circuit has a proof"),
        (random_hclt(0, 2), {"norm": "l0"}, "needs a classifier"),
        (random_rat(0, 2, 2), {}, "Choose 'l0'"),
        (random_rat(0, 2, 2, gaussian=True), {"norm": "l0"}, "Choose 'l2' or 'linf'"),
        (random_prototypes(0, 2, family=TIED, classes=2), {"bounds": [2, 3]}, "outside the bounds"),
        (random_prototypes(0, 2, family=TIED, classes=2), {"units": "range"}, "needs bounds"),
    ],
)
def test_bad_input_is_refused(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        pcbench.certify(model, [[0, 1]], **arguments)


@pytest.mark.parametrize(
    ("cell", "budget"),
    [
        ("dataset=binary_digits h=2", 2),
        ("dataset=wdbc eps=0.8", 0.8),
        ("dataset=table dataset.path={} dataset.label=y eps=0.2 norm=linf threat.fixed=[c0]", 0.2),
    ],
)
def test_a_cell_scores_its_brackets_at_the_budget(tmp_path, cell, budget):
    cell = cell.format(write_mixed_table(tmp_path))
    sizes = "model=prototypes trainer.max_epochs=2 attack.steps=3 attack.passes=20 attack.limit=64"
    record = run_cell(tmp_path, f"{cell} mode=certified attack=certify samples=24", sizes)
    metrics, samples = record.metrics, np.load(tmp_path / record.samples_path)
    radius, distance, clean = samples["radius"], samples["distance"], metrics["clean/accuracy"]
    assert (radius <= distance).all()
    assert (np.isfinite(distance) & (distance > budget)).any()
    assert metrics["certified/accuracy"] == pytest.approx(clean * (radius > budget).mean())
    assert metrics["attacked/accuracy"] == pytest.approx(clean * (distance > budget).mean())
    assert 0 < metrics["certified/accuracy"] <= metrics["attacked/accuracy"]


def test_rows_must_be_the_models_own():
    data, model = mixed_table(0, ("real", "whole")), Prototypes(2, 1, 2, TIED)
    model.preprocessing = data.preprocessing
    with pytest.raises(ValueError, match="'c1' had only whole numbers"):
        pcbench.certify(model, data.preprocessing.transform([[100, 2.7]]))
    with pytest.raises(ValueError, match="turns a DataFrame"):
        pcbench.certify(model, data.preprocessing.inverse_transform(data.test.x))


def test_a_network_says_that_it_has_no_proof(tmp_path):
    with pytest.raises(PcbenchError, match=r"needs a proof.*A network has none"):
        run_cell(tmp_path, "mode=baseline attack=certify", TINY)
