"""What a user's own class is promised: its settings, its columns, and a check before training."""

import sys

import numpy as np
import pytest
from hydra import compose, initialize_config_dir

import pcbench
from pcbench.errors import ConfigError, InvalidCellError
from pcbench.report.cli import main as report
from pcbench.results.record import Record
from pcbench.runtime import plugins
from pcbench.sweep.hydra.groups import CONFIG_FOLDER
from pcbench.sweep.hydra.parse import parse_command
from pcbench.sweep.run import run_single
from tests.support.commands import TINY, records_in, run

SOURCE = """
import torch
from torch import nn
from pcbench.sweep.components.modes import Discriminative

class Shove:
    def __init__(self, eps, h=0.5, samples=7, norm="own", query=None, target=0, name="", source=""):
        self.eps = eps

    def __call__(self, model, x, y, threat):
        assert x.shape[1] == len(threat.bounds[0]) == threat.anchors.rows.shape[1]
        return x + self.eps * (torch.arange(x.shape[1]) == 1)

class Anything(Shove):
    def __init__(self, **settings):
        pass

class Stepped(Discriminative):
    steps: int = 2
    weight: float
    h: float = 0.0

class Linear(nn.Module):
    def __init__(self, variables, classes):
        super().__init__()
        self.map = nn.Linear(variables, classes)

    def forward(self, x):
        return self.map(x)

def variant(name, forward):
    globals()[name] = type(name, (Linear,), {"forward": forward})

variant("Softmax", lambda self, x: self.map(x).softmax(1))
variant("SoftmaxInEval", lambda self, x: self.map(x) if self.training else self.map(x).softmax(1))
variant("Sigmoid", lambda self, x: self.map(x).sigmoid())
variant("Clamped", lambda self, x: self.map(x).sigmoid().clamp(1e-6, 1 - 1e-6))
variant("InPlace", lambda self, x: self.map(x.mul_(10)))
variant("LogSoftmax", lambda self, x: self.map(x).log_softmax(1))
variant("Pair", lambda self, x: (self.map(x), x))
variant("Classes", lambda self, x: self.map(x).argmax(1))
variant("Flat", lambda self, x: self.map(x)[:, 0])
variant("Crashing", lambda self, x: self.map(x[:, 1:]))
variant("Frozen", lambda self, x: self.map(x).detach())
variant("Infinite", lambda self, x: self.map(x) / 0)
variant("Detached", lambda self, x: self.map(x.detach()))
variant("ThroughNumpy", lambda self, x: self.map(torch.from_numpy(x.numpy())))

class Lazy(nn.Sequential):
    def __init__(self, variables, classes):
        super().__init__(nn.LazyLinear(5), nn.LazyBatchNorm1d(), nn.LazyLinear(classes))
"""


@pytest.fixture(autouse=True)
def own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "own").mkdir()
    (tmp_path / "own/mine.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path / "own")
    monkeypatch.setenv(plugins.VARIABLE, str(tmp_path / "own"))
    yield
    sys.modules.pop("mine", None)


def option(group, kind, *lines):
    (plugins.folder() / group).mkdir(exist_ok=True)
    content = "\n".join([f"_target_: mine.{kind}", "name: mine", *lines])
    (plugins.folder() / group / "mine.yaml").write_text(content)
    return f"{group}=mine"


def job(arguments):
    search = f"hydra.searchpath=[{plugins.folder()}]"
    with initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
        overrides = [search, "dataset=wdbc", "wandb.mode=disabled", *arguments.split()]
        return parse_command(compose("config", overrides))


def run_own(folder, arguments):
    run_single(job(f"trainer.max_epochs=3 {arguments}"), folder)
    return Record.read(folder / "result.json")


@pytest.mark.parametrize(
    ("lines", "arguments", "expected", "ours"),
    [
        ([], "", {}, ("l2", None)),
        ([], "h=4 norm=linf samples=9 scale=smoke", {}, ("linf", 9)),
        (["h: 0.001", "samples: 20"], "scale=smoke", {"h": 0.001, "samples": 20}, ("l2", 8)),
        (["h: ${h}", "query: 50"], "h=4", {"h": 4, "query": 50}, ("l2", None)),
        (["samples: null", "source: x"], "", {"samples": None, "source": "x"}, ("l2", None)),
        (["norm: 2", "target: 1"], "norm=linf", {"norm": 2, "target": 1}, ("linf", None)),
        (["norm: ${norm}"], "attack.norm=linf", {"norm": "linf"}, ("linf", None)),
        ([], "attack.samples=3 attack.transfers=false", {"samples": 3}, ("l2", None)),
    ],
)
def test_an_attack_gets_its_own_settings_and_no_others(lines, arguments, expected, ours):
    attack = job(f"{option('attack', 'Shove', *lines)} {arguments}").cell.attack
    assert attack.arguments == {"eps": 0.3, "name": "mine", **expected}
    assert (attack.norm, attack.samples) == ours


def test_a_class_that_takes_any_argument_gets_those_of_its_file():
    attack = job(option("attack", "Anything", "h: 2", "arguments: [1]")).cell.attack
    assert attack.arguments == {"h": 2, "arguments": [1]}


def test_a_mode_keeps_its_own_defaults_and_may_have_a_fractional_h():
    cell = job(option("mode", "Stepped", "h: 0.25")).cell
    assert (cell.mode.steps, cell.mode.weight, cell.mode.h) == (2, 0.9, 0.25)
    assert cell.label() == "wdbc-rat-mine-none-seed0"


def test_own_settings_make_own_cells_and_a_report_without_false_alarms(tmp_path):
    parts = option("attack", "Shove", "h: 0.001", "samples: 20"), option("mode", "Stepped")
    grid = f"{parts[0]} {parts[1]},discriminative attack.h=0.1,0.01 dataset.split_seed=0,1"
    done = run(tmp_path, f"--config-dir own -m dataset=wdbc {grid} samples=30 {TINY} report=true")
    assert done.returncode == 0, done.stderr
    records = records_in(tmp_path).values()
    assert sorted(r["config"]["attack"]["h"] for r in records) == [0.01] * 4 + [0.1] * 4
    assert {
        (r["config"]["attack"]["samples"], r["metrics"]["attack/samples"]) for r in records
    } == {(20, 30)}
    assert "h=0.01" in done.stdout
    assert not any(words in done.stdout for words in ("different code", "version="))


def test_columns_keep_their_places_beside_gaps(tmp_path):
    random = np.random.default_rng(0)
    y = np.arange(200) % 2
    x = random.normal(size=(200, 4)) + 2 * y[:, None]
    np.savez("gaps.npz", x=np.where(random.random(x.shape) < 0.25, np.nan, x), y=y)
    cell = f"dataset=table dataset.path=gaps.npz {option('attack', 'Shove')} eps=0.01"
    samples = np.load(tmp_path / run_own(tmp_path, cell).samples_path)
    steps = samples["x_adv"] - samples["x"]
    assert np.isnan(samples["x"][:, 0]).any()
    np.testing.assert_array_equal(np.isnan(steps), np.isnan(samples["x"]))
    np.testing.assert_allclose(np.nanmax(steps, 0), [0, 0.01, 0, 0], atol=1e-6)
    report([str(tmp_path)])


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("Softmax", "closing softmax"),
        ("SoftmaxInEval", "closing softmax"),
        ("Sigmoid", "or sigmoid"),
        ("Clamped", "or sigmoid"),
        ("Pair", "returned a tuple. Its forward must return one float tensor of logits"),
        ("Classes", "returned torch.int64"),
        ("Flat", r"returned the shape \(8,\)"),
        ("Crashing", "fails on 8 training rows of 30 features. RuntimeError"),
        ("Frozen", "no gradient by its parameters"),
        ("Infinite", "NaN or infinity"),
    ],
)
def test_a_faulty_output_is_refused_before_training(tmp_path, kind, message):
    with pytest.raises(pcbench.PcbenchError, match=message):
        run_own(tmp_path, f"{option('model', kind)} mode=discriminative")
    assert not (tmp_path / "multirun").exists()


def test_a_model_that_works_in_place_leaves_the_data_alone():
    own = job(f"{option('model', 'InPlace')} mode=discriminative")
    data = own.cell.dataset.load(None)
    before = data.train.x.copy()
    own.cell.check(data)
    own.cell.model.build(None, data)(data.train.x)
    np.testing.assert_array_equal(data.train.x, before)


def test_pcbench_keeps_the_arguments_that_it_supplies():
    with pytest.raises(ConfigError, match=r"its classes\. Remove that setting"):
        job(option("model", "Linear", "classes: 3"))


@pytest.mark.parametrize("kind", ["Lazy", "LogSoftmax"])
def test_lazy_modules_and_log_probabilities_train_and_load(tmp_path, kind):
    record = run_own(tmp_path, f"{option('model', kind)} mode=discriminative optimizer.lr=0.1")
    assert record.metrics["clean/accuracy"] > 0.9
    assert pcbench.load(tmp_path / record.model_path)(np.zeros((1, 30))).shape == (1, 2)


@pytest.mark.parametrize("kind", ["Detached", "ThroughNumpy"])
def test_a_model_without_gradients_meets_only_the_black_box_attack(tmp_path, kind):
    model = f"{option('model', kind)} mode=discriminative samples=3"
    for needy in ("attack=fgm", "attack=pgd", "attack=cw", "attack=min_norm", "mode=adversarial"):
        with pytest.raises(InvalidCellError, match="needs a gradient by the input"):
            run_own(tmp_path, f"{model} {needy}")
    assert not (tmp_path / "multirun").exists()

    record = run_own(tmp_path, f"{model} attack=hsj attack.steps=20")
    samples, stored = np.load(tmp_path / record.samples_path), pcbench.load(record.model_path)
    plane = (stored.module.map.weight[1] - stored.module.map.weight[0]).norm()
    unbounded = (stored(samples["x"]).diff()[:, 0].abs() / plane).numpy()
    assert (unbounded <= samples["distance"]).all()
    assert (samples["distance"] < 1.5 * unbounded).all()
