"""SPFlow's modules keep their likelihood."""

import pytest
import torch
from spflow.learn.cnet import learn_cnet
from spflow.learn.learn_spn import learn_spn
from spflow.meta import Scope
from spflow.modules import leaves
from spflow.modules.ops.cat import Cat
from spflow.modules.ops.split import SplitMode
from spflow.modules.products import ElementwiseProduct, OuterProduct, Product
from spflow.modules.sums import ElementwiseSum, Sum
from spflow.modules.sums.signed_sum import SignedSum
from spflow.zoo.conv.conv_pc import ConvPc
from spflow.zoo.einet import Einet
from spflow.zoo.hclt.learn import learn_hclt_binary
from spflow.zoo.naive_bayes import NaiveBayes
from spflow.zoo.rat.rat_spn import RatSPN

import pcbench
from tests.circuits.peers.common import CATEGORIES, KINDS, assert_converts, assert_same, table


def leaf(kind, variables=range(8), channels=4, repetitions=1):
    shape = Scope(list(variables)), channels, repetitions
    if kind == "categories":
        return leaves.Categorical(*shape, K=CATEGORIES)
    if kind == "counts":
        return leaves.Binomial(*shape, total_count=torch.tensor(CATEGORIES - 1.0))
    return (leaves.Bernoulli if kind == "bits" else leaves.Normal)(*shape)


def rows(kind, columns=8):
    x = table("categories" if kind == "counts" else kind, 60, columns, seed=1)
    return (x - 5) / 6 if kind == "numbers" else x


def assert_agrees(module, x, shuffled=True):
    """New weights are often equal, and would hide a wrong axis."""
    for name, parameter in module.named_parameters():
        if shuffled and "log_scale" not in name:
            parameter.data = torch.randn_like(parameter)
        elif shuffled:
            parameter.data = torch.rand_like(parameter) - 0.5
    return assert_converts(module, lambda x: module.log_likelihood(torch.tensor(x)).sum(1), x)


MODELS = {
    "einsum": lambda own: Einet([own], 1, 3, 4, 2, 2, layer_type="einsum"),
    "linsum": lambda own: Einet([own], 1, 3, 4, 2, 2, layer_type="linsum"),
    "bottom-up": lambda own: Einet([own], 1, 3, 4, 2, 2, structure="bottom-up"),
    "rat": lambda own: RatSPN([own], 1, 2, 2, 2),
    "outer rat": lambda own: RatSPN([own], 1, 2, 2, 2, outer_product=True),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", [*KINDS, "counts"])
def test_its_random_structures(kind, model):
    assert_agrees(MODELS[model](leaf(kind, range(9), repetitions=2)), rows(kind, 9))


@pytest.mark.parametrize(
    "make",
    [
        lambda: Einet([leaf("bits", repetitions=2)], 3, 3, 4, 2, 2),
        lambda: RatSPN([leaf("bits", repetitions=2)], 3, 4, 2, 2),
        lambda: NaiveBayes([leaf("bits", channels=3)], num_classes=3),
    ],
)
def test_a_classifier_keeps_its_classes(make):
    model, x = assert_agrees(theirs := make(), rows("bits")), torch.tensor(rows("bits"))
    assert_same(model(x).log_softmax(1), theirs.log_posterior(x))


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("side", [4, 6])
def test_convolutions(side, shared):
    module = ConvPc(leaf("bits", range(side**2)), side, side, 2, 2, use_sum_conv=shared)
    assert_agrees(module, rows("bits", side**2))


@pytest.mark.parametrize(
    "split",
    [
        SplitMode.consecutive(2),
        SplitMode.interleaved(4),
        SplitMode.by_index([[7, 0, 2, 3], [1, 6, 5, 4]]),
    ],
)
def test_splits(split):
    mixed = Sum(ElementwiseProduct(split.create(leaf("bits"))), 2)
    assert_agrees(Sum(Product(mixed), 1), rows("bits"))


def test_modules_of_several_kinds():
    bits = ElementwiseSum([leaf("bits", [3, 0]), leaf("bits", [3, 0], channels=1)], 2)
    words = Cat([leaf("categories", [1, 4]), leaf("categories", [1, 4], channels=2)], 2)
    x = table("mixed", 60, 6)
    x[:, 2::3] /= 8
    module = Sum(Product(Sum(OuterProduct([bits, words, leaf("numbers", [2, 5])]), 2)), 1)
    assert_agrees(module, x)


def test_learned_structures():
    x = torch.tensor(table("bits"))
    network = learn_cnet(x, cardinalities=2, min_instances_slice=80)
    assert assert_agrees(network, rows("bits"), shuffled=False).worst_case_by == "exact search"
    assert_agrees(learn_hclt_binary(x, num_hidden_cats=3, num_trees=2), rows("bits"))
    spn = learn_spn(x[:, :5], leaf("bits", range(5), 1), min_instances_slice=120)
    assert_agrees(spn, rows("bits", 5), shuffled=False)


def test_what_is_refused():
    with pytest.raises(ValueError, match=r"module 0.*Poisson"):
        pcbench.convert(Sum(leaves.Poisson(Scope([0]), 2), 1))
    with pytest.raises(ValueError, match=r"module 1.*SignedSum"):
        pcbench.convert(SignedSum(leaf("bits", [0]), 1))
    with pytest.raises(ValueError, match="repetitions"):
        pcbench.convert(leaf("bits", repetitions=2))
    with pytest.raises(ValueError, match="more than 2,000,000 edges"):
        pcbench.convert(Einet([leaf("bits", range(8), 40, 10)], 1, 40, 40, 3, 10, "einsum"))
