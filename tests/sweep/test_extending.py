"""A model and an attack from outside the checkout."""

import shutil

import numpy as np
import pytest
from scipy.stats import norm

from tests.support.commands import ROOT, records_in, run

OWN = "--config-dir own dataset=wdbc model=naive_bayes trainer.max_epochs=3 wandb.mode=disabled"


@pytest.fixture
def own(tmp_path):
    return shutil.copytree(ROOT / "examples/own", tmp_path / "own")


def python(folder, script):
    (folder / "script.py").write_text(script)
    return run(folder, "", folder / "script.py")


def test_the_examples_sweep_report_and_load(tmp_path, own):
    grid = "mode=generative,adversarial attack=random_search,min_norm attack.samples=20 eps=2"
    done = run(tmp_path, f"-m {OWN} {grid} launcher=parallel launcher.workers=1 report=true")
    assert done.returncode == 0, done.stderr
    assert len(list(tmp_path.rglob("transfer.csv"))) == 1
    records = {
        (r["cell"]["mode"], r["cell"]["attack"]): (f, r) for f, r in records_in(tmp_path).items()
    }
    assert len(records) == 4
    folder, record = records["generative", "random_search"]
    samples = np.load(folder / record["samples_path"])
    lengths = np.linalg.norm(samples["x_adv"] - samples["x"], axis=1)
    assert 1 < lengths.min() <= lengths.max() < 2.0001

    load = f"pcbench.load('{folder / record['model_path']}'"
    refused = python(tmp_path, f"import pcbench; {load})")
    assert "name its folder with config_dir" in refused.stderr
    script = f"""import numpy as np, pcbench
model = {load}, config_dir="own")
np.savez("out", logits=model(np.ones((1, 30))), **model.module.state_dict())"""
    assert python(tmp_path, script).returncode == 0
    out = np.load(tmp_path / "out.npz")
    prior = out["class_logits"] - np.logaddexp.reduce(out["class_logits"])
    expected = norm.logpdf(1, out["means"], 0.1 + np.exp(out["log_spreads"])).sum(1) + prior
    assert out["logits"][0] == pytest.approx(expected, rel=1e-5)


def test_editing_the_class_or_what_it_imports_trains_again(tmp_path, own):
    def reused():
        done = run(tmp_path, f"{OWN} hydra.run.dir=out")
        assert done.returncode == 0, done.stderr
        return records_in(tmp_path)[tmp_path / "out"]["provenance"]["model_reused"]

    (own / "helper.py").write_text("SIZE = 1\n")
    with (own / "naive_bayes.py").open("a") as file:
        file.write("import helper\n")
    assert [reused(), reused()] == [False, True]
    (own / "helper.py").write_text("SIZE = 22\n")
    assert not reused()


def test_batch_normalisation_survives_a_last_batch_of_one_row(tmp_path, own):
    (own / "net.py").write_text(
        "from torch import nn\nclass Net(nn.Sequential):\n"
        "    def __init__(self, variables, classes):\n"
        "        super().__init__(nn.BatchNorm1d(variables), nn.Linear(variables, classes))\n"
    )
    (own / "model/net.yaml").write_text("_target_: net.Net\nname: net\n")
    done = run(tmp_path, f"{OWN} model=net mode=discriminative optimizer.batch_size=397")
    assert done.returncode == 0, done.stderr
    (record,) = records_in(tmp_path).values()
    assert record["provenance"]["train_rows"] == 398


def test_an_attack_is_held_to_its_budget_and_cannot_alter_the_clean_rows(tmp_path, own):
    (own / "cheat.py").write_text(
        "class Cheat:\n    def __init__(self, eps): pass\n"
        "    def __call__(self, model, x, y, threat): return x.mul_(-1)\n"
    )
    (own / "attack/cheat.yaml").write_text("_target_: cheat.Cheat\nname: cheat\n")
    done = run(tmp_path, f"{OWN} attack=cheat norm=linf eps=0.01 hydra.run.dir=out")
    assert done.returncode == 0, done.stderr
    samples = np.load(tmp_path / "out" / records_in(tmp_path)[tmp_path / "out"]["samples_path"])
    assert np.abs(samples["x_adv"] - samples["x"]).max() == pytest.approx(0.01, abs=1e-5)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("naive_bayes", "= min_deviation", "= torch.rand(variables)", "answers differently"),
        ("random_search", "return best", "return best * torch.nan", "returned NaN"),
    ],
)
def test_a_faulty_class_fails_its_cell(tmp_path, own, file, old, new, message):
    source = own / f"{file}.py"
    source.write_text(source.read_text().replace(old, new))
    done = run(tmp_path, f"{OWN} attack=random_search attack.tries=1")
    assert done.returncode == 1
    assert message in done.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("+model.depth=2", "unexpected keyword argument 'depth'"),
        ("model._target_=naive_base.NaiveBayes", "No module named 'naive_base'"),
        ("attack=random_serch", "Did you mean random_search?"),
        ("dataset=binary_digits", "needs continuous features"),
    ],
)
def test_mistakes_get_a_message(tmp_path, own, arguments, message):
    done = run(tmp_path, f"{OWN} {arguments}")
    assert done.stderr.startswith("error: ")
    assert message in done.stderr
