"""The thesis's image circuits and networks. `test_queries.py` enumerates small ones."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import pcbench
from pcbench.circuits.image_layouts import convolutional_layout, random_image_layout
from pcbench.circuits.layered import LayeredCircuit
from pcbench.circuits.leaves import gaussian
from pcbench.circuits.products import log_dropout
from pcbench.circuits.region_graph import StructureError
from pcbench.circuits.windows import HALVING, Window, overlapping_windows
from tests.support.circuits import random_convolutional, reference_layered, with_missing
from tests.support.commands import command_for, load_data, run_cell

# Leaf parameters and sum weights below the root; then the matched network. From Appendix B.
PARAMETERS = {
    "conv_small": (175_232, 48_414),
    "conv_large": (25_575_552, 1_008_394),
    "dgc_small": (230_016, 102_430),
    "dgc_large": (1_214_464, 50_234),
    "rat_image": (912_000, pytest.approx(918_490, rel=0.005)),
}


@pytest.fixture(scope="module")
def images():
    return load_data("dataset=large_digits")


def built(arguments, data):
    subject = command_for(arguments).cell.resolve(data).subject
    return subject.build(subject.lay_out(data, seed=0), data).eval().requires_grad_(False)


@pytest.mark.parametrize("name", PARAMETERS)
def test_the_architectures_are_those_of_the_thesis(images, name):
    circuit, network = (built(f"model={name} mode={m}", images) for m in ("generative", "baseline"))
    assert (circuit.count_parameters(), network.count_parameters()) == PARAMETERS[name]
    # Only a smooth, decomposable circuit gives exactly 1 when everything is summed out.
    assert circuit.log_prob(torch.full((1, 784), torch.nan)).item() == pytest.approx(0, abs=1e-3)
    x = images.test.x[:2]
    assert_close(circuit(x).double(), reference_layered(circuit, x), rtol=2e-5, atol=0)


def test_the_reference_cnn_has_its_published_size(images):
    assert built("model=cnn mode=baseline", images).count_parameters() == 34_826


def test_a_dgc_spn_has_the_sides_of_the_thesis():
    shape, sides = (28, 28), []
    for window in overlapping_windows(shape):
        shape = window.output(shape)
        sides.append(shape[0])
    assert sides == [14, 7, 8, 10, 14, 8]


@pytest.mark.parametrize(
    ("windows", "message"),
    [
        ([HALVING, Window(1, 1, 0, 0), Window(1, 1, 0, 0)], "Not decomposable"),
        ([HALVING, Window(2, 1, 0, 0)], "must cover"),  # unpadded, on an odd side
        ([HALVING, HALVING], "Not smooth"),
    ],
)
def test_the_scope_check_refuses_wrong_windows(windows, message):
    layout = convolutional_layout((6, 6), windows, [2] * (len(windows) - 1), 0, False)
    with pytest.raises(StructureError, match=message):
        LayeredCircuit(36, layout, leaves=2)


@pytest.mark.parametrize("scale", [1, 1e4])
@pytest.mark.parametrize("shape", [(4, 4), (9, 6), (14, 14)])
@pytest.mark.parametrize("seed", range(4))
def test_convolutions_match_the_reference(seed, shape, scale):
    model = random_convolutional(seed, gaussian=True, shape=shape)
    x = with_missing(scale * torch.randn(5, model.variables), 0.1)
    assert_close(model(x).double(), reference_layered(model, x), rtol=1e-5, atol=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_products_of_sums_on_the_weight_floor_match_the_reference(seed):
    model = random_convolutional(seed, spread=300, shape=(14, 14))
    x = torch.rand(20, 196).round()
    assert_close(model(x).double(), reference_layered(model, x), rtol=1e-5, atol=1e-3)
    flipped = reference_layered(model, (x[0] - torch.eye(196)).abs()).logsumexp(1)
    expected = flipped - reference_layered(model, x[:1]).logsumexp(1)
    assert_close(model.flip_log_ratios(x[:1])[0].double(), expected, rtol=0, atol=1e-3)


def random_image_rat(seed):
    model = LayeredCircuit(20, random_image_layout(20, 3, 2, seed), 2, 3, family=gaussian(0.1))
    for parameter in model.requires_grad_(False).parameters():
        parameter.normal_()
    return model.eval()


@pytest.mark.parametrize(
    "make", [random_image_rat, lambda seed: random_convolutional(seed, gaussian=True, shape=(6, 6))]
)
@pytest.mark.parametrize("seed", range(2))
def test_input_gradients_are_true_and_samples_have_the_exact_mean(make, seed):
    model = make(seed).double()
    assert torch.autograd.gradcheck(model, model.sample(2).requires_grad_())
    row = with_missing(model.sample(1), 0.8)
    drawn = model.sample_missing(row.expand(4000, -1))
    error = (drawn.mean(0) - model.expectation(row)[0]).abs()
    assert (error <= 4.5 * drawn.std(0) / np.sqrt(4000) + 1e-9).all()


def test_log_dropout_acts_in_training_alone_and_never_empties_a_region():
    dropped = log_dropout(torch.zeros(1, 2, 40_000), 0.5).isinf()
    assert not dropped.all(1).any()
    assert dropped.double().mean().item() == pytest.approx(0.25, abs=0.01)
    data = load_data("dataset=digits")
    model, x = built("model=conv_small model.dropout=0.5", data), data.test.x[:20]
    whole = model(x)
    assert torch.equal(model(x), whole)
    thinned = model.train()(x)
    assert thinned.isfinite().all()
    assert (thinned <= whole + 1e-3).all()
    assert (thinned < whole - 0.1).any()


@pytest.mark.parametrize(
    "training",
    ["mode=baseline", "mode=discriminative", "mode=generative", "optimizer=online_em"],
)
@pytest.mark.parametrize("model", ["conv_small", "dgc_small", "rat_image"])
def test_every_training_gives_a_classifier_that_a_white_box_attack_fools(tmp_path, model, training):
    cell = f"dataset=digits model={model} {training} attack=min_norm attack.samples=4"
    record = run_cell(tmp_path, cell, "trainer.max_epochs=4 optimizer.batch_size=25")
    assert record.metrics["clean/accuracy"] > 0.6
    assert record.metrics["attack/success_rate"] == 1
    samples, stored = (
        np.load(tmp_path / record.samples_path),
        pcbench.load(tmp_path / record.model_path),
    )
    assert (stored(samples["x_adv"]).argmax(1).numpy() != samples["y"]).all()
