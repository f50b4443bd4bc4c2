"""Every model trains in each of its modes and meets each of its attacks, on a few tiny images."""

from itertools import product

import numpy as np
import pytest
from hydra import initialize_config_dir
from hydra.core.global_hydra import GlobalHydra

import pcbench
from pcbench.results.metrics import metric
from pcbench.sweep.backlog import Backlog
from pcbench.sweep.driver import Driver
from pcbench.sweep.hydra.compose import Composer
from pcbench.sweep.hydra.groups import CONFIG_FOLDER
from pcbench.sweep.hydra.parse import parse_command
from pcbench.sweep.plan import plan
from tests.support.commands import options, records_in

SMALL = {
    "repetitions": 2,
    "leaves": 2,
    "sums": 2,
    "units": 2,
    "channels": [2],
    "width": 8,
    "states": 2,
    "steps": 3,
    "min_norm_steps": 3,
    "cw_steps": 1,
    "hsj_steps": 1,
    "neighbours": 3,
    "branchings": 1,
    "passes": 1,
    "limit": 1,
    "members": 2,
    "reach": 1,
}
ON_CLASSES = {"missing", "certify", "credal"}
ON_BITS = {
    "none",
    "greedy",
    "random",
    "worst_case",
    "wasserstein",
    "evidence",
    "completion",
} | ON_CLASSES
TRAINED = set(options("mode")) - {"given"}
BY_GRADIENT = (
    "discriminative",
    "hybrid",
    "adversarial",
    "certified",
)  # whatever the model's own optimiser
# The baseline of every other model is one of these networks.
NETWORKS = ("mlp", "cnn", "conv_small")
# Once shrunk, these meet an attack as rat, conv_small or dgc_small does.
OTHER_SIZES = ("einet", "rat_small", "rat_tabular", "conv_large", "dgc_large")
MEMBERS = [
    f"class_selective model/member={name}"
    for name in options("model/member")
    if not name.endswith("_large")
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    y = np.arange(20) % 2
    for name, side in (("bits", 4), ("reals", 4), ("large", 28)):
        x = np.random.default_rng(0).random((20, side, side)) + 0.3 * y[:, None, None]
        np.savez(folder / name, x=x > 0.65 if name == "bits" else x, y=y)
    return folder


def shrunk(config):
    for node in (config.model, config.model.get("member", {}), config.mode, config.attack):
        node.update({key: value for key, value in SMALL.items() if key in node})
    if config.attack.name in ("cw", "hsj", "boundary", "opt"):
        config.attack.steps = 1
    return config


def pairs_of(attacks):
    """An attack sees a mode only in the weights, and in whether the model is a network."""
    return {*product(options("mode"), ["none"]), *product(["baseline", "robust"], attacks)}


def run_all(tmp_path, files, model, attacks):
    shared = f"scale=smoke dataset=table model={model} wandb.mode=disabled paths.store={tmp_path}/s"
    points = [
        f"{shared} dataset.path={files / data}.npz mode={mode} attack={attack} attack.samples=1 "
        f"mode.steps=1 optimizer.batch_size=7 {'optimizer=adam' * (mode in BY_GRADIENT)}"
        for mode, attack in sorted(pairs_of(attacks))
        for data in (["large"] if attack == "mnist_c" else ["bits", "reals"])
    ]
    with initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
        composer = Composer(GlobalHydra.instance().config_loader(), "config", [])
        configs = [composer.compose_grid([point.split()])[0] for point in points]
        jobs = [parse_command(shrunk(config)) for config in configs]
    cells = plan(jobs, tmp_path, "test", lambda cell: tmp_path / cell.folder_name()).cells
    planned = {(own.cell.mode.name, own.cell.attack.name) for own in cells}
    if model not in NETWORKS:
        cells = [c for c in cells if c.cell.attack.name == "none" or c.cell.mode.name != "baseline"]
    driver = Driver(cells, jobs[0].launcher, tmp_path)
    driver.run(Backlog.of(cells))
    assert [failure.traceback for failure in driver.failures.values()][:1] == []
    records = records_in(tmp_path)
    assert len(records) == len(cells)
    for folder, record in records.items():
        assert all(value is None or np.isfinite(value) for value in record["metrics"].values())
        assert [name for name in record["metrics"] if not metric(name)] == []
        if record["cell"]["attack"] == "none":
            parameters = pcbench.load(folder / record["model_path"]).count_parameters()
            assert parameters == record["metrics"]["model/parameters"]
    return planned


def expected_pairs(model):
    """From the table of valid cells in docs/configuration.md."""
    likelihood = {"generative", "robust", "regularized", "wasserstein"}
    networks = {"baseline", "discriminative", "adversarial"}
    on_reals = set(options("attack")) - ON_BITS | {"none"}
    if model in ("hclt", "clt", "cnet", "mixture"):
        modes = likelihood if model in ("clt", "cnet") else likelihood | {"certified"}
        return set(product(modes, ON_BITS - ON_CLASSES))
    if model in ("mlp", "cnn"):
        return set(product(networks, on_reals | {"greedy"}))
    if model == "made":
        return set(product(TRAINED - {"certified"}, on_reals | {"greedy", "random"}))
    pairs = set(product(TRAINED, on_reals | {"greedy"}))
    return pairs | set(product(TRAINED - {"baseline"}, ON_BITS))


@pytest.mark.parametrize("model", sorted(set(options("model")) - {"file"}))
def test_every_valid_pairing_runs(tmp_path, files, model):
    attacks = ["none", "greedy"] if model in OTHER_SIZES else options("attack")
    expected = expected_pairs(model) & pairs_of(attacks)
    assert run_all(tmp_path, files, model, attacks) == expected


@pytest.mark.parametrize("model", MEMBERS)
def test_every_structure_serves_as_a_member(tmp_path, files, model):
    pairs = run_all(tmp_path, files, model, ["none", "worst_case"])
    assert {("hybrid", "none"), ("robust", "worst_case"), ("baseline", "none")} <= pairs
