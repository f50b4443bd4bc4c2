"""DeeProb-kit's circuits keep their likelihood, live and through its files."""

import math
from functools import partial

import pytest
import torch
from deeprob.spn.algorithms.inference import log_likelihood
from deeprob.spn.learning.wrappers import learn_estimator
from deeprob.spn.models.dgcspn import DgcSpn
from deeprob.spn.models.ratspn import BernoulliRatSpn, GaussianRatSpn
from deeprob.spn.structure import io
from deeprob.spn.structure.cltree import BinaryCLT
from deeprob.spn.structure.leaf import Bernoulli, Categorical, Gaussian, Uniform
from deeprob.spn.structure.node import Product, assign_ids

import pcbench
from pcbench.errors import StoredFileError
from tests.circuits.peers.common import assert_converts, assert_same, table, with_gaps

LEAVES = {"bits": [Bernoulli], "categories": [Categorical], "numbers": [Gaussian]}
LEAVES["mixed"] = [Bernoulli, Categorical, Gaussian]
LEARNSPN = {"min_rows_slice": 64, "random_state": 0, "verbose": False}
XPC = {"method": "xpc", "sd": False, "min_part_inst": 30, "conj_len": 2, "arity": 3}


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        *((kind, LEARNSPN) for kind in LEAVES),
        ("bits", LEARNSPN | {"learn_leaf": "binary-clt"}),
        ("bits", LEARNSPN | {"learn_leaf": "binary-clt", "learn_leaf_kwargs": {"to_pc": True}}),
        ("bits", XPC | {"det": False}),
        ("bits", XPC | {"det": True}),
    ],
)
def test_learned_nodes(kind, settings, tmp_path):
    root = learn_estimator(table(kind), (LEAVES[kind] * 8)[:8], **settings)
    x = table(kind, seed=1)
    assert_converts(root, partial(log_likelihood, root), x)
    if settings.get("det"):  # its writer fails on the NumPy integers in these
        return
    io.save_spn_json(root, file := tmp_path / "spn.json")
    for rows in (x, with_gaps(x)):
        assert_same(pcbench.load(file).log_prob(rows), log_likelihood(root, rows))


def test_a_tree(tmp_path):
    x, scope = table("bits"), [3, 1, 7, 0, 2, 6, 5, 4]
    tree = BinaryCLT(scope)
    tree.fit(x[:, scope], [[0, 1]] * 8, random_state=0)
    model = assert_converts(tree, lambda rows: tree.log_likelihood(rows[:, scope]), x)
    assert model.worst_case_by == "exact search"
    io.save_binary_clt_json(tree, file := tmp_path / "tree.json")
    assert_same(pcbench.load(file).log_prob(x), tree.log_likelihood(x[:, scope]))


def test_a_cutset_network():
    cnet = pytest.importorskip("deeprob.spn.structure.cnet", reason="not in release 1.1.0")
    network = cnet.BinaryCNet(list(range(8)))
    network.fit(table("bits"), min_n_samples=40)
    model = assert_converts(network, network.log_likelihood, table("bits", seed=1), gaps=False)
    assert model.worst_case_by == "exact search"


@pytest.mark.parametrize("classes", [1, 3])
@pytest.mark.parametrize(("columns", "depth"), [(8, 1), (11, 3)])
@pytest.mark.parametrize("kind", ["bits", "numbers"])
def test_a_rat_spn(kind, columns, depth, classes):
    make = BernoulliRatSpn if kind == "bits" else partial(GaussianRatSpn, optimize_scale=True)
    theirs = make(columns, classes, depth, 2, 3, 4, random_state=0).eval()
    model, x = pcbench.convert(theirs), table(kind, columns=columns)
    x = x if kind == "bits" else (x - 5) / 6
    for rows in map(torch.tensor, (x, with_gaps(x))):
        assert_same(model(rows) + math.log(classes), theirs(rows))


def test_what_is_refused(tmp_path):
    root = assign_ids(Product(children=[Bernoulli(0), Uniform(1)]))
    with pytest.raises(ValueError, match=r"node 2.*Uniform"):
        pcbench.convert(root)
    io.save_spn_json(root, file := tmp_path / "spn.json")
    with pytest.raises(StoredFileError, match=r"node 2.*Uniform"):
        pcbench.load(file)
    with pytest.raises(ValueError, match="DgcSpn"):
        pcbench.convert(DgcSpn((1, 4, 4)))
    with pytest.raises(ValueError, match="more than 2,000,000 edges"):
        pcbench.convert(BernoulliRatSpn(64, 1, 3, 10, 40, 40))
