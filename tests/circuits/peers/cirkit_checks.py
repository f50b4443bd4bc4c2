"""cirkit's compiled circuits keep their likelihood."""

import math

import pytest
import torch
from cirkit.backend.torch.queries import IntegrateQuery
from cirkit.pipeline import PipelineContext
from cirkit.symbolic import functional
from cirkit.templates import data_modalities, pgms
from cirkit.templates.utils import Parameterization

import pcbench
from tests.circuits.peers.common import CATEGORIES, assert_converts, assert_same, table

SOFTMAX = Parameterization("normal", "softmax")
LEAVES = {
    "bits": [{"name": "categorical", "args": {"num_categories": 2}}],
    "categories": [{"name": "categorical", "args": {"num_categories": CATEGORIES}}],
    "counts": [{"name": "binomial", "args": {"total_count": CATEGORIES - 1}}],
    "numbers": [{"name": "gaussian", "args": {}}],
}
LEAVES["mixed"] = LEAVES["bits"] + LEAVES["categories"] + LEAVES["numbers"]


def compiled(symbolic, fold=True, optimize=True):
    context = PipelineContext(backend="torch", semiring="lse-sum", fold=fold, optimize=optimize)
    return context.compile(symbolic)


def tabular(kind, layer="cp", units=3, weights=SOFTMAX, **more):
    return data_modalities.tabular_data(
        num_features=8,
        input_layers=(LEAVES[kind] * 8)[:8],
        num_input_units=units,
        sum_product_layer=layer,
        num_sum_units=units,
        sum_weight_param=weights,
        **more,
    )


def assert_agrees(circuit, x):
    def log_prob(rows):
        rows = torch.tensor(rows)
        if not rows.isnan().any():
            return circuit(rows)
        return IntegrateQuery(circuit)(rows.nan_to_num(), integrate_vars=rows.isnan())

    assert_converts(circuit, log_prob, x)


@pytest.mark.parametrize(("fold", "optimize"), [(False, False), (True, False), (True, True)])
@pytest.mark.parametrize("layer", ["cp", "cp-t", "tucker"])
@pytest.mark.parametrize("kind", LEAVES)
def test_tables(kind, layer, fold, optimize):
    x = table("categories" if kind == "counts" else kind)
    if kind in ("numbers", "mixed"):
        x[:, 2::3] /= 8
        x = x / 8 if kind == "numbers" else x
    assert_agrees(compiled(tabular(kind, layer), fold, optimize).double(), x)


@pytest.mark.parametrize("graph", ["quad-graph", "quad-tree-4", "poon-domingos"])
def test_images(graph):
    symbolic = data_modalities.image_data(
        (1, 3, 3),
        graph,
        input_layer="categorical",
        num_input_units=3,
        sum_product_layer="cp",
        num_sum_units=3,
        sum_weight_param=SOFTMAX,
    )
    assert_agrees(compiled(symbolic), torch.randint(256, (50, 9)).float().numpy())


def test_a_chain():
    order, sizes = [2, 0, 1, 3, 4, 5, 7, 6], {"num_categories": CATEGORIES}
    symbolic = pgms.hmm(order, num_latent_states=3, input_layer_kwargs=sizes)
    assert_agrees(compiled(symbolic), table("categories"))


def test_classes():
    circuit, x = compiled(tabular("bits", num_classes=3)), torch.tensor(table("bits"))
    assert_same(pcbench.convert(circuit)(x) + math.log(3), circuit(x))


def test_what_is_refused():
    with pytest.raises(ValueError, match="Compile it"):
        pcbench.convert(symbolic := tabular("bits"))
    with pytest.raises(ValueError, match=r"layer \d+ \(Torch\w+\) is not normalised"):
        pcbench.convert(compiled(tabular("bits", weights=Parameterization("uniform"))))
    context = PipelineContext(backend="torch", semiring="lse-sum")
    context.compile(symbolic)
    with pytest.raises(ValueError, match=r"layer \d+.*TorchEvidenceLayer"):
        pcbench.convert(context.compile(functional.evidence(symbolic, {0: 1})))
    with pytest.raises(ValueError, match="more than 2,000,000 edges"):
        pcbench.convert(compiled(tabular("bits", "tucker", units=80)))
