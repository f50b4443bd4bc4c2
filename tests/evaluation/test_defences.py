"""The modes and measures that join the two studies, against closed forms and other libraries."""

import numpy as np
import pandas as pd
import pytest
import torch
from torch.testing import assert_close
from torchmetrics.functional import classification

import pcbench
from pcbench.attacks import min_norm
from pcbench.attacks.projected import ProjectedDescent, lead, likelihood
from pcbench.attacks.threat import Anchors, Oracle, Threat
from pcbench.baselines.mlp import Mlp
from pcbench.circuits.leaves import gaussian
from pcbench.circuits.rat import RatSpn
from pcbench.evaluation.scores import DETECTION, classification_scores, detection_auroc
from pcbench.report.cli import report
from pcbench.training.modes import Adversarial, Discriminative, Hybrid, Robust
from tests.support.circuits import random_rat, reference_log_joint, with_missing
from tests.support.commands import command_for, load_data, run_cell

NORMS = [2, torch.inf]


def linear_classifier(variables=5):
    model = Mlp(variables, 2, 1, 1).double()
    model.layers = torch.nn.Linear(variables, 2).double()
    return model


def test_hybrid_and_smoothed_losses():
    model = random_rat(3, variables=4, classes=3, gaussian=True).double()
    x, y = model.sample(9), torch.randint(3, (9,))
    table = reference_log_joint(model, x)
    posterior = table.log_softmax(1)
    smoothed = -(0.8 * posterior[range(9), y] + 0.2 * posterior.mean(1))
    assert_close(Discriminative(model, None, 0.2).losses(x, y), smoothed)
    assert_close(
        Hybrid(model, None, 0.2, 0.75).losses(x, y), 0.75 * smoothed - table[range(9), y] / 4
    )


@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize(("norm", "dual"), [(2, 2), (torch.inf, 1)])
def test_the_adversarial_loss_of_a_linear_classifier(norm, dual, scale):
    model, x, y = linear_classifier(), torch.randn(300, 5).double(), torch.randint(2, (300,))
    model.layers.weight.data *= scale
    worst_lead = lead(model, x, y) - 0.4 * model.layers.weight.diff(dim=0).norm(dual)
    mode = Adversarial(model, None, 0, ProjectedDescent(lead, norm, 7), 0.4)
    assert_close(mode.losses(x, y), torch.nn.functional.softplus(-worst_lead))


@pytest.mark.parametrize("norm", NORMS)
def test_the_robust_loss_of_a_round_gaussian(norm):
    """Its worst point lies straight away from the mean, among the observed variables."""
    model = RatSpn(4, [(0, 1), (2, 3)], 1, 1, 1, family=gaussian(1.0)).double()
    x = with_missing(torch.randn(50, 4).double(), 0.2)
    offset = (x - model.leaves.locations.detach().flatten()).nan_to_num()
    away = offset.sign() if norm != 2 else offset / offset.norm(dim=1, keepdim=True)
    expected = -model.log_prob(x + 0.5 * away)
    assert_close(
        Robust(model, None, ProjectedDescent(likelihood, norm, 7), 0.5).losses(x, None), expected
    )


@pytest.mark.parametrize("norm", NORMS)
def test_training_points_keep_to_the_ball_and_to_the_range_of_the_training_rows(norm):
    data = load_data("dataset=wdbc")
    model = random_rat(1, variables=30, classes=2, gaussian=True)
    mode = Robust(model, None, ProjectedDescent(likelihood, norm, 7), 2.0)
    mode.confine(data)
    x, y = torch.from_numpy(data.test.x), torch.from_numpy(data.test.y)
    found, rows = mode.adversary(model, x, 2.0, y), torch.from_numpy(data.train.x)
    assert (found - x).norm(norm, 1).max() == pytest.approx(2, abs=1e-5)
    assert (found >= x.minimum(rows.amin(0)) - 1e-5).all()
    assert (found <= x.maximum(rows.amax(0)) + 1e-5).all()
    assert (model.log_prob(found, y) < model.log_prob(x, y)).all()


def test_a_budget_that_the_data_has_no_use_for_tells_no_models_apart():
    def mode(dataset, settings):
        cell = command_for(f"dataset={dataset} mode=robust {settings}").cell
        return cell.resolve(load_data(f"dataset={dataset}")).mode

    assert mode("wdbc", "h=1") == mode("wdbc", "h=3") != mode("wdbc", "eps=1")
    assert mode("binary_digits", "eps=1") == mode("binary_digits", "norm=linf")


def test_scores_equal_those_of_torchmetrics_on_repeated_rows():
    logits, y = 2 * torch.randn(500, 6), torch.randint(6, (500,))
    logits[range(300), y[:300]] += 3
    counts = torch.randint(1, 4, (500,))
    scores = classification_scores("a", logits, y, counts)
    logits, y = logits.repeat_interleave(counts, 0), y.repeat_interleave(counts)
    expected = {"a/ece": classification.multiclass_calibration_error(logits.softmax(1), y, 6, 15)}
    for k in (2, 3, 5):
        expected[f"a/top{k}_accuracy"] = classification.multiclass_accuracy(
            logits, y, 6, "micro", k
        )
    assert scores == pytest.approx({name: float(own) for name, own in expected.items()}, abs=1e-6)


def test_the_auroc_is_the_share_of_pairs_in_which_the_altered_row_is_less_likely():
    clean, altered = torch.randn(40, 3), torch.randn(30, 3) - 0.5
    pairs = altered.logsumexp(1) < clean.logsumexp(1)[:, None]
    assert detection_auroc(clean, altered) == pytest.approx(pairs.double().mean().item())


def test_attacked_scores_cover_the_whole_test_split(tmp_path):
    record = run_cell(tmp_path, "dataset=digits attack=fgm eps=1")
    model, samples = (
        pcbench.load(tmp_path / record.model_path),
        np.load(tmp_path / record.samples_path),
    )
    test = load_data("dataset=digits").test
    x = test.x.copy()
    x[samples["indices"]] = samples["x_adv"]
    expected = classification_scores("attacked", model(x), torch.from_numpy(test.y))
    assert {name: record.metrics[name] for name in expected} == pytest.approx(expected, abs=1e-5)
    fooled = samples["success"]
    auroc = detection_auroc(model(samples["x"][fooled]), model(samples["x_adv"][fooled]))
    assert record.metrics[DETECTION] == pytest.approx(auroc, abs=1e-3)


def test_greedy_scores_detection_on_the_points_that_fool_the_classifier(tmp_path):
    record = run_cell(tmp_path, "attack=greedy h=2")
    model = pcbench.load(tmp_path / record.model_path)
    samples = np.load(tmp_path / record.samples_path)
    clean, misleading = model(samples["x"]), model(samples["x_misleading"])
    fooled = (clean.argmax(1).numpy() == samples["y"]) & (
        misleading.argmax(1) != clean.argmax(1)
    ).numpy()
    auroc = detection_auroc(clean[fooled], misleading[fooled])
    assert record.metrics[DETECTION] == auroc < record.metrics[f"{DETECTION}_least_likely"]


def test_min_norm_starts_from_the_nearest_row_of_every_class():
    """Many rows of one rival lie nearer than the only one of another."""
    model = Mlp(2, 3, 1, 1)
    model.layers = torch.nn.Linear(2, 3)
    model.layers.weight.data = torch.tensor([[0.0, 0], [1, 0], [-1, 0]])
    model.layers.bias.data = torch.tensor([1.0, 0, 0])
    rows = torch.tensor([[1.5 + step / 100, 0] for step in range(40)] + [[-3, 0], [0, 0]])
    threat = Threat(2, torch.tensor([[-9.0] * 2, [9.0] * 2]), Anchors(model, rows))
    with torch.no_grad():
        best = min_norm._Best(Oracle(model), torch.zeros(1, 2), torch.tensor([0]), threat)
        assert min_norm._starts(best).point[..., 0].min() < -1


def test_accuracy_against_distance(tmp_path):
    record = run_cell(tmp_path, "dataset=wdbc attack=min_norm")
    distance = np.load(tmp_path / record.samples_path)["distance"]
    for radius in (0.1, 0.8, 6.4):
        expected = (distance > radius).sum() / record.provenance["test_rows"]
        assert record.metrics[f"distance/accuracy_at_{radius}"] == pytest.approx(expected)


def test_with_every_feature_missing_a_circuit_falls_back_on_its_prior(tmp_path):
    record = run_cell(
        tmp_path, "dataset=wdbc attack=missing attack.shares=[0.001,1] trainer.max_epochs=9"
    )
    commonest = (load_data("dataset=wdbc").test.y == 0).mean()
    assert record.metrics["corrupted/accuracy_1"] == pytest.approx(commonest)
    assert record.metrics["corrupted/accuracy_0.001"] == record.metrics["clean/accuracy"] > 0.8
    assert DETECTION not in record.metrics


def test_noise_is_detected_better_as_it_grows(tmp_path):
    metrics = run_cell(tmp_path, "dataset=wdbc attack=noise attack.sigmas=[0.001,4]").metrics
    assert metrics[f"{DETECTION}_0.001"] == pytest.approx(0.5, abs=0.01)
    assert metrics[f"{DETECTION}_4"] > 0.95


@pytest.mark.parametrize(
    ("cell", "points"),
    [
        ("dataset=wdbc attack=fgm eps=2 trainer.max_epochs=9", "x_adv"),
        ("attack=greedy h=2", "x_misleading"),
    ],
)
def test_the_transfer_matrix(tmp_path, cell, points):
    records = {
        mode: run_cell(tmp_path / mode, f"{cell} mode={mode}") for mode in ("hybrid", "robust")
    }
    report(tmp_path)
    matrix = pd.read_csv(tmp_path / "transfer.csv").set_index(["source", "target"]).fooled
    assert len(matrix) == 4
    for mode, record in records.items():
        lost = 1 - record.metrics["attacked/accuracy"] / record.metrics["clean/accuracy"]
        assert matrix[mode, mode] == pytest.approx(lost)
        assert lost > 0
    samples = np.load(tmp_path / "hybrid" / records["hybrid"].samples_path)
    target = pcbench.load(tmp_path / "robust" / records["robust"].model_path)
    before, after = (
        target(samples[key]).argmax(1).numpy() == samples["y"] for key in ("x", points)
    )
    assert matrix["hybrid", "robust"] == pytest.approx((before & ~after).sum() / before.sum())


@pytest.mark.parametrize(("norm", "dual"), [("l2", 2), ("linf", 1)])
def test_the_python_attack_finds_the_distance_to_a_plane(norm, dual):
    model, x = linear_classifier(), torch.randn(40, 5).double()
    found = pcbench.closest_adversarial(model, x, 9 * torch.randn(200, 5), norm)
    expected = lead(model, x, model(x).argmax(1)) / model.layers.weight.diff(dim=0).norm(dual)
    assert_close(found.distance, expected.detach(), rtol=0.01, atol=1e-4)
