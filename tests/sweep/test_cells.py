"""What a cell reuses, and what makes it start afresh."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.metrics import balanced_accuracy_score

import pcbench
from pcbench.data import sources
from pcbench.data.dataset import Split
from pcbench.results.record import Record
from tests.support.commands import run_cell


def reused(record):
    return record.provenance["model_reused"], record.provenance["result_reused"]


def repeatable(record):
    return {name: value for name, value in record.metrics.items() if name != "attack/seconds"}


@pytest.mark.parametrize(
    "cell",
    [
        "mode=robust attack=random attack.samples=40",
        "model=einet mode=regularized attack=greedy",
        "dataset=wdbc optimizer=full_em attack=fgm",
        "dataset=wdbc mode=baseline attack=fgm attack.samples=30",
    ],
)
def test_the_same_seed_gives_the_same_metrics(tmp_path, cell):
    first = run_cell(tmp_path / "a", f"{cell} seed=0")
    other = run_cell(tmp_path / "b", f"{cell} seed=1")
    again = run_cell(tmp_path / "b", f"{cell} seed=0")
    assert reused(again) == (False, False)
    assert repeatable(first) == repeatable(again)
    assert first.provenance["valid_loss"] == again.provenance["valid_loss"]
    assert first.provenance["valid_loss"] != other.provenance["valid_loss"]


def test_settings_invalidate_exactly_what_depends_on_them(tmp_path):
    cell = "mode=regularized attack=greedy attack.samples=20"
    run_cell(tmp_path, cell)
    for change in [
        "",
        "eps=9 norm=linf",
        "threat.units=std",
        "trainer.enable_progress_bar=true",
        "paths.data=other",
    ]:
        assert reused(run_cell(tmp_path, f"{cell} {change}")) == (True, True), change
    for change in ["attack.h=2", "attack.samples=21", "attack=random"]:
        assert reused(run_cell(tmp_path, f"{cell} {change}")) == (True, False), change
    for change in [
        "h=2",
        "mode.lam=2",
        "seed=1",
        "model.sums=2",
        "optimizer.lr=0.01",
        "optimizer.batch_size=50",
        "trainer.max_epochs=1",
        "dataset.split_seed=1",
    ]:
        assert reused(run_cell(tmp_path, f"{cell} {change}")) == (False, False), change


def test_a_threat_invalidates_only_what_works_under_it(tmp_path):
    for mode, model_reused in (("generative", True), ("adversarial", False)):
        cell = f"dataset=wdbc mode={mode} attack=fgm samples=5"
        run_cell(tmp_path, cell)
        assert reused(run_cell(tmp_path, f"{cell} h=4")) == (True, True)
        assert reused(run_cell(tmp_path, f"{cell} threat.units=range")) == (model_reused, False)


def test_another_test_split_is_scored_anew_by_the_stored_model(tmp_path, monkeypatch):
    first = run_cell(tmp_path, "dataset=wdbc")
    data = sources.load_wdbc(0)
    altered = replace(data, test=Split(-data.test.x, data.test.y))
    monkeypatch.setattr(sources, "load_wdbc", lambda seed: altered)
    second = run_cell(tmp_path, "dataset=wdbc")
    assert reused(second) == (True, False)
    assert second.metrics["clean/ll"] != first.metrics["clean/ll"]


def test_a_failed_rerun_keeps_the_good_record_aside(tmp_path, monkeypatch):
    good = run_cell(tmp_path, "dataset=wdbc")
    shutil.rmtree(tmp_path / "store/results")
    monkeypatch.setattr("pcbench.sweep.evaluate.load_model", None)
    for _ in range(2):
        with pytest.raises(pcbench.PcbenchError, match="TypeError"):
            run_cell(tmp_path, "dataset=wdbc")
    assert Record.read(tmp_path / "result.json").status == "failed"
    assert Record.read(tmp_path / "result.previous.json") == good


def test_a_sample_is_compared_with_its_own_clean_score(tmp_path):
    metrics = run_cell(tmp_path, "attack=greedy h=0 attack.samples=10").metrics
    assert metrics["attacked/ll"] == metrics["attack/clean_ll"] != metrics["clean/ll"]


def test_transfer_trains_the_generative_model_when_it_is_not_in_the_grid(tmp_path):
    robust = run_cell(tmp_path, "mode=robust attack=greedy h=2")
    generative = run_cell(tmp_path, "mode=generative attack=greedy h=2")
    assert reused(generative) == (True, True)
    assert generative.metrics["transfer/ll"] == generative.metrics["attacked/ll"]
    points = np.load(tmp_path / generative.samples_path)["x_adv"]
    score = pcbench.load(tmp_path / robust.model_path).log_prob(points).mean().item()
    assert robust.metrics["transfer/ll"] == pytest.approx(score)


def test_a_budget_of_zero_is_the_generative_mode(tmp_path):
    robust = run_cell(tmp_path, "mode=robust attack=greedy h=0").metrics
    assert robust["attacked/ll"] == robust["clean/ll"] == run_cell(tmp_path, "").metrics["clean/ll"]


def test_the_baseline_matches_the_circuit(tmp_path):
    sizes = "trainer.max_epochs=1 dataset=wdbc model.depth=2"
    circuit = run_cell(tmp_path, "mode=discriminative", sizes)
    baseline = run_cell(tmp_path, "mode=baseline", sizes)
    parameters = circuit.metrics["model/parameters"]
    assert baseline.metrics["model/parameters"] == pytest.approx(parameters, rel=0.005)
    assert pcbench.load(tmp_path / baseline.model_path).depth == 2
    assert "clean/ll" not in baseline.metrics
    assert "before it converged" in baseline.warnings[0]


def test_a_stored_model_takes_raw_rows_and_names_its_classes(tmp_path):
    from sklearn.datasets import load_breast_cancer

    record = run_cell(tmp_path, "dataset=wdbc mode=discriminative trainer.max_epochs=10")
    model, raw = pcbench.load(tmp_path / record.model_path), load_breast_cancer()
    predicted = model(model.preprocessing.transform(raw.data)).argmax(1).numpy()
    assert (np.array(model.class_names)[predicted] == raw.target_names[raw.target]).mean() > 0.9


def test_majority_and_balanced_accuracy_are_scikit_learns(tmp_path):
    record, data = run_cell(tmp_path, "dataset=wdbc"), sources.load_wdbc(0)
    predicted = pcbench.load(tmp_path / record.model_path)(data.test.x).argmax(1)
    majority = DummyClassifier().fit(data.train.x, data.train.y).score(data.test.x, data.test.y)
    expected = [majority, balanced_accuracy_score(data.test.y, predicted)]
    names = ("clean/majority", "clean/balanced_accuracy")
    assert [record.metrics[name] for name in names] == pytest.approx(expected)
    assert record.beats_majority()


def test_a_classifier_that_learns_nothing_says_so(tmp_path):
    random = np.random.default_rng(0)
    np.savez(tmp_path / "rare.npz", x=random.normal(size=(600, 3)), y=np.arange(600) % 30 == 0)
    record = run_cell(tmp_path, f"dataset=table dataset.path={tmp_path}/rare.npz")
    assert record.metrics["clean/balanced_accuracy"] == 0.5
    assert "no better than the majority" in record.warnings[-1]
