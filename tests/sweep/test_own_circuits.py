"""Circuits from files and from a user's function, through the sweep."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import pcbench
from pcbench.errors import InvalidCellError, NumericalError, PcbenchError, StoredFileError
from pcbench.graph import Bernoulli, Categorical, Gaussian, Product
from tests.support.commands import ROOT, load_data, records_in, run, run_cell

# p(a, b) = 0.72, 0.08, 0.04 and 0.16 for 00, 01, 10 and 11.
PSDD = f"""psdd 5
L 0 0 -1
L 1 0 1
T 2 2 2 {np.log(0.1)}
T 3 2 2 {np.log(0.8)}
D 4 1 2 0 2 {np.log(0.8)} 1 3 {np.log(0.2)}
"""
WITH_A_HOLE = PSDD.replace(f"T 3 2 2 {np.log(0.8)}", "L 3 2 2")


@pytest.fixture
def bits(tmp_path):
    rows = np.array([[0, 0]] * 7 + [[0, 1]] + [[1, 1]] * 2)[np.arange(300) % 10]
    pd.DataFrame(rows, columns=["a", "b"]).to_csv(tmp_path / "bits.csv", index=False)
    (tmp_path / "two.psdd").write_text(PSDD)
    return f"dataset=table dataset.path={tmp_path}/bits.csv model.path={tmp_path}/two.psdd"


def test_one_command_takes_a_psdd_to_its_worst_case_before_and_after(tmp_path, bits):
    done = run(tmp_path, f"experiment=harden {bits} trainer.max_epochs=30 wandb.mode=disabled")
    assert done.returncode == 0, done.stderr
    metrics = {own["cell"]["mode"]: own["metrics"] for own in records_in(tmp_path).values()}
    x = load_data(f"model=file {bits}").test.x
    worst = np.where((x == [0, 1]).all(1), 0.08, 0.04)
    assert metrics["given"]["certified/ll"] == pytest.approx(np.log(worst).mean())
    assert metrics["given"]["certified/ll"] + 1 < metrics["robust"]["certified/ll"] <= np.log(0.25)
    assert metrics["robust"]["certified/gap"] == 0
    assert "given" in next(tmp_path.rglob("report.html")).read_text()


def test_an_impossible_point_is_recorded_and_cannot_be_trained_away(tmp_path, bits):
    (tmp_path / "two.psdd").write_text(WITH_A_HOLE)
    for attack in ("worst_case", "greedy", "wasserstein"):
        record = run_cell(tmp_path, f"model=file {bits} mode=given attack={attack}", "")
        assert record.metrics["attacked/ll"] == -np.inf
        assert record.metrics.get("certified/gap", 0) == 0
        assert np.isfinite(record.metrics["clean/ll"])
        json.loads((tmp_path / "result.json").read_text(), parse_constant=pytest.fail)
    with pytest.raises((NumericalError, PcbenchError), match="no weights can change that"):
        run_cell(tmp_path, f"model=file {bits} mode=robust", "")


def test_an_edited_file_is_another_model(tmp_path, bits):
    before = run_cell(tmp_path, f"model=file {bits} mode=given", "")
    (tmp_path / "two.psdd").write_text(WITH_A_HOLE)
    after = run_cell(tmp_path, f"model=file {bits} mode=given", "")
    assert after.metrics["clean/ll"] > before.metrics["clean/ll"]
    with pytest.raises(StoredFileError, match="has changed"):
        run_cell(tmp_path, f"model=file {bits} model.sha256={before.config['model']['sha256']}", "")


def test_a_converted_circuit_takes_raw_numbers_and_must_fit_the_table(tmp_path):
    raw = np.random.default_rng(0).normal([1000, -3], [0.5, 20], (80, 2))
    pd.DataFrame(raw, columns=["a", "b"]).to_csv(tmp_path / "t.csv", index=False)
    cell = f"dataset=table dataset.path={tmp_path}/t.csv model=file model.path={tmp_path}/m.pt"

    def given(*leaves):
        pcbench.save(pcbench.convert(Product(leaves)), tmp_path / "m.pt")
        return run_cell(tmp_path, f"{cell} mode=given attack=worst_case", "")

    record, data = given(Gaussian(0, 1000, 0.25), Gaussian(1, -3, 400)), load_data(cell)
    densities = norm.logpdf(data.preprocessing.unscaled(data.test.x), [1000, -3], [0.5, 20])
    expected = densities.sum(1).mean() + np.log(data.preprocessing.scale).sum()
    assert record.metrics["clean/ll"] == pytest.approx(expected, abs=1e-4)
    with pytest.raises(InvalidCellError, match="it has 1 variables, and the dataset 2"):
        given(Gaussian(0, 0, 1))
    with pytest.raises(InvalidCellError, match="takes b for a bit, but that is a number"):
        given(Gaussian(0, 0, 1), Bernoulli(1, 0.5))


def test_the_example_chain_learns_a_markov_chain_and_runs_in_any_mode(tmp_path):
    random = np.random.default_rng(0)
    x = np.logical_xor.accumulate(random.random((600, 6)) < [0.5, *[0.1] * 5], 1)
    settings = {"config_dir": ROOT / "examples/own", "model": "hidden_markov", "random_state": 0}
    density = pcbench.CircuitDensity(**settings, settings={"model.states": 2}).fit(x)
    truth = np.log(np.where(np.diff(x), 0.1, 0.9)).sum(1).mean() + np.log(0.5)
    assert density.score_samples(x).mean() == pytest.approx(truth, abs=0.05)
    pcbench.save(density.model_, tmp_path / "chain.pt")
    states = list(product([0, 1], repeat=6))
    assert pcbench.load(tmp_path / "chain.pt").log_prob(states).exp().sum() == pytest.approx(1)

    y = np.arange(120) % 2
    table = pd.DataFrame({"n": 3 * y + random.normal(size=120), "w": random.choice([*"abc"], 120)})
    short = {"model.states": 2, "trainer.max_epochs": 4}
    for mode in ("discriminative", "wasserstein", "certified"):
        fitted = pcbench.CircuitClassifier(**settings, mode=mode, settings=short).fit(table, y)
        assert fitted.score(table, y) > 0.8


def table_and_file(folder, roots, **columns):
    pd.DataFrame(columns).to_csv(folder / "t.csv", index=False)
    pcbench.save(pcbench.convert(roots), folder / "m.pt")
    return f"dataset=table dataset.path={folder}/t.csv model=file model.path={folder}/m.pt"


def test_a_converted_circuit_is_attacked_on_categories_in_the_tables_order(tmp_path):
    shares, random = np.arange(1, 13) / 78, np.random.default_rng(0)
    roots = [Product([Categorical(0, shares), Gaussian(1, mean, 1)]) for mean in (-1, 1)]
    a, y = np.arange(240) % 12, random.integers(2, size=240)
    cell = table_and_file(tmp_path, roots, a=a, b=random.normal(2 * y - 1), y=y)
    cell += " dataset.label=y dataset.categorical=[a]"
    data = load_data(cell)
    rows = data.preprocessing.inverse_transform(data.test.x)
    numbers = (norm.pdf(rows.b, -1) + norm.pdf(rows.b, 1)) / 2 * data.preprocessing.scale[1]
    clean, worst = np.log(shares[rows.a.astype(int)] * numbers), np.log(shares[0] * numbers)

    def metrics(attack):
        return run_cell(tmp_path, f"{cell} mode=given h=1 attack.eps=0 attack={attack}", "").metrics

    found = metrics("worst_case")
    assert found["clean/ll"] == pytest.approx(clean.mean(), abs=1e-4)
    assert found["certified/ll"] == pytest.approx(worst.mean(), abs=1e-4)
    assert metrics("wasserstein")["certified/ll"] == pytest.approx(worst.mean(), abs=0.01)
    # The category says nothing of the class.
    assert metrics("certify attack.samples=4")["certified/accuracy"] == found["clean/accuracy"]


def test_a_stored_network_fits_its_benchmark_and_trains_on_at_its_own_rate(tmp_path):
    cell = "dataset=binary_digits mode=discriminative attack=none trainer.max_epochs=1"
    first = run_cell(tmp_path, f"{cell} model=mlp", "")
    second = run_cell(tmp_path, f"{cell} model=file model.path={next(tmp_path.rglob('*.pt'))}", "")
    assert second.config["optimizer"] == first.config["optimizer"]
    assert second.metrics["clean/loss"] < first.metrics["clean/loss"]
