"""Where training starts, beside scikit-learn's naive Bayes."""

import numpy as np
import pytest
import torch
from scipy.stats import norm
from sklearn.naive_bayes import BernoulliNB, GaussianNB

import pcbench
from pcbench.circuits.start import PSEUDO_ROWS
from pcbench.data.dataset import Dataset, Split
from pcbench.data.preprocessing import Preprocessing
from tests.support.commands import command_for, run_cell

STRUCTURES = [
    "rat",
    "rat model.repetitions=2",  # fewer than the classes
    "class_selective",
    "conv_small",
    "dgc_small",
    "conv_large model.channels=[4]",
    "rat_image",
    "pd",
    "made",
]


def table(rows, columns, classes, bits, signal=2.5):
    """Independent columns, whose means depend on the class; few of them by much."""
    random = np.random.default_rng(columns)
    y = random.permutation(rows) % classes
    means = random.normal(size=(classes, columns)) * (np.arange(columns) < 12) * signal / 3
    x = random.normal(size=(rows, columns)) + means[y]
    return np.float32(x > 0.3 if bits else x), y


def built(model, x, y, bits):
    split, names = Split(x, y), tuple(map(str, range(y.max() + 1)))
    data = Dataset(split, split, split, Preprocessing.identity(64), x[:2], bits, names, (8, 8))
    settings = command_for(f"model={model}").cell.model.resolve(data)
    return settings.build(settings.lay_out(data, 0), data).eval().requires_grad_(False)


def naive_bayes(x, y, bits):
    """log p(x, y), with gaps left out."""
    columns = []
    for label in range(y.max() + 1):
        own = x[y == label].astype(float)
        count = np.isfinite(own).sum(0)
        if bits:
            p = (np.nansum(own, 0) + 1) / (count + 2)
            terms = x * np.log(p) + (1 - x) * np.log1p(-p)
        else:
            variance = (count * np.nanvar(own, 0) + PSEUDO_ROWS) / (count + PSEUDO_ROWS)
            terms = norm.logpdf(x, np.nanmean(own, 0), np.sqrt(variance))
        columns.append(np.nansum(terms, 1) + np.log((len(own) + 1) / (len(x) + y.max() + 1)))
    return np.transpose(columns)


@pytest.mark.parametrize("bits", [False, True])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_every_structure_can_be_naive_bayes(structure, bits):
    x, y = table(200, 64, 3, bits, signal=1)
    y[:30] = 0
    if structure != "made":
        x[np.random.default_rng(0).random(x.shape) < 0.1] = np.nan
    floor = "model.member" if structure == "class_selective" else "model"
    model = built(f"{structure} {floor}.min_variance=0.01", x, y, bits)
    assert model.become_naive_bayes(torch.from_numpy(x), torch.from_numpy(y))
    np.testing.assert_allclose(model(x), naive_bayes(x, y, bits), atol=2e-3)


@pytest.mark.parametrize("structure", ["conv_small", "pd model.units=4", "rat model.repetitions=1"])
def test_too_few_units_are_never_passed_off_as_naive_bayes(structure):
    x, y = table(200, 64, 12, bits=False)
    model = built(structure, x, y, bits=False)
    assert not model.become_naive_bayes(torch.from_numpy(x), torch.from_numpy(y))


@pytest.mark.parametrize("bits", [False, True])
def test_the_random_numbers_of_a_start_favour_no_class(bits):
    """Five classes with the very same rows must get the same score."""
    x, _ = table(40, 64, 1, bits)
    logits = built("rat", np.tile(x, (5, 1)), np.arange(5).repeat(40), bits)(x)
    assert logits.std(0).min() > 1
    assert (logits.amax(1) - logits.amin(1)).max() < 1e-3


@pytest.mark.parametrize(
    ("columns", "classes", "bits", "cell"),
    [
        (200, 2, False, "model=rat"),
        (1000, 10, False, "model=rat"),
        (50, 5, True, "model=rat"),
        (600, 7, True, "model=rat"),
        (300, 3, False, "model=einet"),
        (300, 3, True, "model=einet"),
        (300, 3, False, "model=class_selective"),
        (300, 3, False, "model=made"),
    ],
)
def test_a_wide_table_is_classified_as_well_as_by_naive_bayes(
    tmp_path, columns, classes, bits, cell
):
    x, y = table(1600, columns, classes, bits)
    splits = {"train": slice(700), "valid": slice(700, 850), "test": slice(850, None)}
    arrays = {
        f"{name}_{s}": own[rows]
        for s, rows in splits.items()
        for name, own in zip("xy", (x, y), strict=True)
    }
    np.savez(tmp_path / "wide.npz", **arrays)
    record = run_cell(tmp_path, f"dataset=table dataset.path={tmp_path}/wide.npz {cell}", sizes="")
    peer = (BernoulliNB() if bits else GaussianNB()).fit(x[:700], y[:700]).score(x[850:], y[850:])
    assert peer > 1.5 / classes
    assert record.metrics["clean/accuracy"] > peer - 0.03


def test_bits_that_hidden_factors_drive_are_classified_better_than_by_naive_bayes(tmp_path):
    random = np.random.default_rng(0)
    y, means = random.integers(3, size=2000), random.normal(size=(3, 600)) / 6
    factors = random.normal(size=(2000, 4)) @ random.normal(size=(4, 600)) / 2
    x = random.normal(size=(2000, 600)) + factors + means[y] > 0.3
    np.savez(tmp_path / "bits.npz", x=x[:800], y=y[:800], x_test=x[800:], y_test=y[800:])
    record = run_cell(tmp_path, f"dataset=table dataset.path={tmp_path}/bits.npz", sizes="")
    peer = BernoulliNB().fit(x[:800], y[:800]).score(x[800:], y[800:])
    assert record.metrics["clean/accuracy"] > peer


def test_only_a_likelihood_mode_may_end_on_naive_bayes_and_its_record_says_so(tmp_path):
    x, y = table(300, 100, 2, bits=False)
    np.savez(tmp_path / "wide.npz", x=x, y=y)
    for mode, is_naive in (("generative", True), ("discriminative", False)):
        record = run_cell(tmp_path, f"dataset=table dataset.path={tmp_path}/wide.npz mode={mode}")
        means = pcbench.load(tmp_path / record.model_path).leaves.locations
        assert (means == means[:, :1]).all() == is_naive
        assert any("naive Bayes" in warning for warning in record.warnings) == is_naive
