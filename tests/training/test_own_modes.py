"""A mode of one's own, and TRADES as its example."""

import shutil
from importlib import import_module

import pytest
import torch
from torch.nn import functional

import pcbench
from pcbench.attacks.threat import Room
from pcbench.baselines.network import Network
from pcbench.runtime.plugins import using_folder
from tests.support.commands import ROOT, TINY, records_in, run

LOSSES = """
from torch import nn
from torch.nn.functional import cross_entropy

class Plain:
    def __call__(self, model, x, y, threat):
        return cross_entropy(model(x), y, reduction="none")

class Likelihood:
    likelihood = True
    def __call__(self, model, x, y, threat):
        return -model.log_prob(x, y)

class Mean:
    def __call__(self, model, x, y, threat):
        return cross_entropy(model(x), y)

class Detached(Plain):
    def __call__(self, *arguments):
        return super().__call__(*arguments).detach()

class Learning(nn.Linear):
    def __init__(self):
        super().__init__(1, 1)

class Uncallable:
    pass
"""
SIZES = {"model.repetitions": 2, "trainer.max_epochs": 2}
X = torch.randn(90, 4, generator=torch.Generator().manual_seed(0)).numpy()
Y = X[:, 0] > 0


@pytest.fixture
def own(tmp_path):
    folder = shutil.copytree(ROOT / "examples/own", tmp_path / "own")
    (folder / "losses.py").write_text(LOSSES)
    for name in ("Plain", "Likelihood", "Mean", "Detached", "Learning", "Uncallable"):
        (folder / f"mode/{name}.yaml").write_text(f"_target_: losses.{name}\nname: {name}\n")
    return folder


def fitted(own, mode, **settings):
    return pcbench.CircuitClassifier(mode=mode, settings=SIZES | settings, config_dir=own).fit(X, Y)


@pytest.mark.parametrize(
    ("mine", "ours", "optimizer"),
    [
        ("Plain", "discriminative", "adam"),
        ("Likelihood", "generative", "adam"),
        ("Likelihood", "generative", "online_em"),
    ],
)
def test_our_loss_in_a_users_class_gives_our_weights(own, mine, ours, optimizer):
    models = (fitted(own, mode, optimizer=optimizer).model_ for mode in (mine, ours))
    torch.testing.assert_close(*(model.state_dict() for model in models), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("mode", "settings", "message"),
    [
        ("Mean", {}, "one loss for each row"),
        ("Detached", {}, "no gradient"),
        ("Learning", {}, "only the model's are trained"),
        ("Uncallable", {}, "needs a method __call__"),
        ("Plain", {"optimizer": "full_em"}, "needs a likelihood objective"),
        ("trades", {"+mode.gamma": 1}, "unexpected keyword argument 'gamma'"),
    ],
)
def test_mistakes_get_a_message(own, mode, settings, message):
    with pytest.raises(pcbench.PcbenchError, match=message):
        fitted(own, mode, **settings)


@pytest.mark.parametrize(("norm", "dual"), [(2, 2), (torch.inf, 1)])
def test_trades_on_a_linear_classifier(own, norm, dual):
    """There, the divergence peaks where the margin has moved by eps times the dual norm."""
    model = Network(4, 2).double()
    model.layers.append(layer := torch.nn.Linear(4, 2).double())
    x, y = torch.tensor(X).double(), torch.tensor(Y).long()
    with using_folder(own):
        loss = import_module("trades").Trades(eps=0.5, beta=3.0, steps=20)
    losses = loss(model, x, y, Room(norm, torch.tensor([[-99.0], [99.0]])))

    logits, reach = model(x), 0.5 * (layer.weight[1] - layer.weight[0]).norm(dual)
    expected = []
    for sign in (-1, 1):
        moved = (logits + torch.tensor([0, sign]) * reach).log_softmax(1)
        divergence = functional.kl_div(moved, logits.softmax(1), reduction="none").sum(1)
        expected.append(functional.cross_entropy(logits, y, reduction="none") + 3 * divergence)
    assert (torch.stack(expected) - losses).abs().amin(0).max() < 1e-3
    pinned = loss(model, x[:1], y[:1], Room(norm, x[[0, 0]]))
    assert pinned.item() == pytest.approx(functional.cross_entropy(logits[:1], y[:1]).item())


def test_trades_sweeps_like_any_mode(tmp_path, own):
    grid = "dataset=wdbc,binary_digits mode=discriminative,trades mode.beta=1,6 eps=1 attack=pgd"
    done = run(tmp_path, f"--config-dir own -m {grid} samples=9 {TINY} report=true")
    assert done.returncode == 0, done.stderr
    modes = [record["config"]["mode"] for record in records_in(tmp_path).values()]
    assert sorted((mode.get("beta", 0), mode.get("eps")) for mode in modes) == [
        (0, None),
        (1, 1),
        (6, 1),
    ]
    assert "mode=trades needs continuous features" in done.stdout
    assert "mode.beta=6" in done.stdout
