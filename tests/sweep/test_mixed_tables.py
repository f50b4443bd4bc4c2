"""A mixed table, from its file to a report."""

import numpy as np
import pandas as pd
import pytest

import pcbench
from tests.support.commands import ROOT, TINY, command_for, load_data, records_in, run, run_cell
from tests.support.mixed import write_mixed_table


@pytest.fixture
def table(tmp_path):
    return f"dataset=table dataset.path={write_mixed_table(tmp_path)} dataset.label=y"


@pytest.mark.parametrize("model", ["rat", "einet", "hclt", "class_selective model/member=hclt"])
def test_circuits_train_robustly_on_a_mixed_table(tmp_path, table, model):
    sizes = "trainer.max_epochs=2 mode.steps=2" if "hclt" in model else TINY
    metrics = run_cell(tmp_path, f"{table} model={model} mode=robust attack=greedy", sizes).metrics
    assert metrics["attacked/ll"] < metrics["transfer/ll"] + 0.2 < metrics["clean/ll"]


@pytest.mark.parametrize("model", ["clt", "cnet"])
def test_trees_of_categories_end_on_their_closed_form(tmp_path, table, model):
    words = f"{table} dataset.ignore=[c0,c1,c4,c5]"
    stored = pcbench.load(tmp_path / run_cell(tmp_path, f"{words} model={model}", "").model_path)
    cell, data = command_for(f"{words} model={model}").cell, load_data(words).unlabelled()
    counted = cell.model.build(cell.model.resolve(data).lay_out(data, 0), data)
    np.testing.assert_allclose(stored(data.test.x), counted(data.test.x).detach(), atol=0.01)
    robust = run_cell(tmp_path, f"{words} model={model} mode=robust attack=greedy", "")
    assert robust.config["mode"]["adversary"] == "greedy"


def test_compare_goes_from_the_file_to_a_verdict_and_possible_rows(tmp_path, table):
    arguments = "mode=baseline,adversarial seed=0,1,2 trainer.max_epochs=4 samples=6 launcher=local"
    done = run(
        tmp_path,
        f"experiment=compare {table} threat.fixed=c3 {arguments} attack=min_norm attack.steps=6",
    )
    assert done.returncode == 0, done.stderr
    assert "Under attack, the accuracy of" in " ".join(done.stdout.split())
    for folder, record in records_in(tmp_path).items():
        columns = pcbench.load(folder / record["model_path"]).preprocessing
        samples = np.load(folder / record["samples_path"])
        assert samples["test_correct"].mean() == pytest.approx(record["metrics"]["clean/accuracy"])
        before, after = (columns.inverse_transform(samples[name]) for name in ("x", "x_adv"))
        pd.testing.assert_series_equal(before.c3, after.c3)
        np.testing.assert_allclose(columns.transform(after), samples["x_adv"], atol=1e-4)


def test_a_users_network_gets_one_hot_rows_and_their_density_is_refused(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/net.yaml").write_text("_target_: net.Net\nname: net")
    (tmp_path / "net.py").write_text(
        "from torch import nn\nclass Net(nn.Linear):\n"
        "    def __init__(self, variables, classes): super().__init__(variables, classes)\n"
    )
    X = pd.read_csv(write_mixed_table(tmp_path))
    y = X.pop("y")
    estimator = pcbench.CircuitClassifier("net", "adversarial", config_dir=tmp_path)
    assert (
        estimator.set_params(settings={"trainer.max_epochs": 1}).fit(X, y).model_.module.in_features
        == 13
    )
    with pytest.raises(ValueError, match="needs"):
        pcbench.CircuitClassifier("naive_bayes", config_dir=ROOT / "examples/own").fit(X, y)
    with pytest.raises(ValueError, match=r"cannot keep to threat\.fixed"):
        pcbench.CircuitClassifier(
            mode="trades", settings={"threat.fixed": ["c0"]}, config_dir=ROOT / "examples/own"
        ).fit(X[["c0", "c5"]], y)


def test_the_batch_follows_the_rows():
    optimizer = command_for("optimizer.batch_size=null").cell.optimizer
    assert [optimizer.sized(rows).batch_size for rows in (50, 20_000, 10**6)] == [100, 200, 1000]
    assert command_for("").cell.optimizer.sized(10**6).batch_size == 100
