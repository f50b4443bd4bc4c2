"""Bad input gets one clear message, a non-zero exit and no traceback, without loading torch."""

import itertools
import json
import sys
from subprocess import PIPE, Popen

import pytest

from pcbench.errors import InvalidCellError
from tests.support.commands import ROOT, command_for, load_data, options, records_in, run

OFFLINE = "dataset.url=http://127.0.0.1:9 paths.data=nowhere paths.cache=cache"


@pytest.fixture(scope="module")
def preloaded():
    command = [sys.executable, "-m", "tests.support.preloaded"]
    with Popen(command, cwd=ROOT, stdin=PIPE, stdout=PIPE, text=True) as process:
        yield process


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("dataset=plant", "no dataset named 'plant'. Did you mean plants?"),
        ("-m model=rat,spn", "no model named 'spn'"),
        ("datset=plants", "no setting datset. Did you mean dataset?"),
        ("model.dept=2", "no setting model.dept. Did you mean model.depth?"),
        ("+model.dept=2", "no setting model.dept. Did you mean model.depth?"),
        ("-m +sead=1,2", "no setting sead. Did you mean seed?"),
        ("trainer.max_epoch=2", "Did you mean trainer.max_epochs?"),
        (
            "-m model=hclt,clt model.repetitions=4",
            "model=hclt,clt has no setting model.repetitions",
        ),
        ("-m model=hclt,rat model.repetition=4,8", "Did you mean model.repetitions?"),
        ("-m model=rat,hclt model/member=cnet", "has no setting model/member"),
        ("model/member=cnet", "Choose model=class_selective"),
        ("attack={steps:3}", "Write each as attack.KEY=VALUE"),
        ("-m trainer.depth=4", "Did you mean model.depth?"),
        ("repetitions=4", "Did you mean model.repetitions?"),
        (
            "model=hclt model.dept=2",
            "no setting model.dept. Its settings are min_variance, states.",
        ),
        ("attack=fgm +attack.target=1", "attack.target. Its settings are eps, h, norm, samples."),
        ("model=einet +optimizer.weight_decay=0.01", "EM solves for the weights"),
        ("attack=hsj attack.max_queries=5", "attack.max_queries=5 is not valid"),
        ("h=-1", "h=-1 is not valid"),
        ("-m attack=greedy h=1,-3", "h=-3 is not valid"),
        ("attack=greedy attack.h=1.5", "attack.h=1.5 is not valid"),
        ("norm=l1", "'l2' or 'linf'"),
        ("eps=nan", "eps=nan is not valid"),
        ("model.leaves=0", "model.leaves=0 is not valid"),
        ("trainer.devices=2", "trainer.devices=2 is not valid"),
        ("model=einet +trainer.accumulate_grad_batches=4", "weigh its counts wrongly"),
        ("trainer.limit_val_batches=abc", "trainer.limit_val_batches=abc is not valid"),
        ("-m experiment=demo,robust-table-1", "one experiment per command"),
        ("mode=robust mode.adversary=exact", "needs an exact search"),
        ("model=cnet mode=discriminative", "needs class outputs"),
        ("model=hclt mode=baseline", "no matched baseline"),
        ("dataset=wdbc model=clt", "model=clt needs binary features"),
        ("dataset=nltcs attack=completion", "needs images"),
        ("h=1,3", "Add -m"),
        ("-m --info", "-m and --info do not go together"),
        (
            "hydra/launcher=joblib -m hydra.launcher.n_jobs=3",
            "-m launcher=parallel launcher.workers=3",
        ),
        ("plants", "Write key=value"),
        ("dataset=wdbc attack=greedy", "attack=greedy needs binary features"),
        ("-m dataset=wdbc attack=greedy,random h=1,3", "No cell of this grid is valid"),
        ("dataset=nltcs mode=discriminative", "needs class labels"),
        ("mode=baseline attack=random", "the network of mode=baseline does not have"),
        ("model=einet mode=discriminative", "Set optimizer=adam"),
        ("dataset=wdbc model.depth=6", "Set model.depth to 5 or less"),
        ("dataset=wdbc model=conv_small", "needs images"),
        ("dataset=digits model=cnn", "needs a likelihood"),
        ("dataset=large_digits attack=mnist_c", "attack.source=generated"),
        ("dataset=digits attack=mnist_c attack.source=generated", "needs 28×28 images"),
        ("dataset=mnist dataset.folder=nowhere", "has no t10k-images-idx3-ubyte"),
        ("launcher=slurm launcher.gpus=2", "launcher.gpus=2 is not valid"),
        ("-m launcher=local,parallel", "one value per command"),
        ("dataset=table", "needs a file: dataset.path=FILE"),
        ("dataset=table dataset.path=nowhere.csv", "There is no file nowhere.csv"),
        ("model=class_selective model.member=cnet", "with a slash: model/member=cnet"),
        ("model=class_selective model/member=mlp", "no model/member named 'mlp'"),
        ("dataset=wdbc model=class_selective model/member=cnet", "needs binary features"),
        ("model=made optimizer=full_em", "needs a circuit's structure"),
        ("model=made attack=worst_case", "needs a circuit's structure"),
        ("threat.units=miles", "std, range, or positive amounts"),
        ("threat.units={a:0}", "std, range, or positive amounts"),
        ("attack=greedy threat.fixed=colum_1", "Did you mean 'column_1'?"),
        ("mode=hybrid mode.weight=1.5", "mode.weight=1.5 is not valid"),
        ("dataset=wdbc mode=baseline attack=missing", "needs exact marginals"),
        ("model.sums=5000", "the limit is"),
        (f"dataset=nltcs {OFFLINE}", "no connection"),
        (f"-m dataset=nltcs attack=greedy h=1,2,3 {OFFLINE}", "set paths.data or PCBENCH_DATA"),
    ],
)
def test_bad_input(preloaded, tmp_path, arguments, message):
    print(json.dumps([str(tmp_path), arguments]), file=preloaded.stdin, flush=True)
    status, shown, torch_loaded = json.loads(preloaded.stdout.readline())
    assert status == 1
    assert shown.startswith("error: ")
    assert shown.count(message) == 1, shown
    assert "Traceback" not in shown
    assert not torch_loaded
    assert all(record["status"] == "failed" for record in records_in(tmp_path).values())


def test_help_lists_the_groups_without_loading_torch(tmp_path):
    done = run(tmp_path, "--help", python_options=["-X", "importtime"])
    assert done.returncode == 0
    assert "bnetflix" in done.stdout
    assert "scale: laptop, paper, smoke" in done.stdout
    assert "  lam: 1.0\n" in done.stdout
    assert "compared_seeds" not in done.stdout
    assert " torch\n" not in done.stderr


@pytest.mark.parametrize("group", ["dataset", "model", "mode", "attack", "optimizer"])
def test_every_option_composes_under_its_own_name(group):
    needed = {"table": "dataset.path=a.csv", "file": "model.path=a.psdd"}
    for name in options(group):
        cell = command_for(f"{group}={name} {needed.get(name, '')}").cell
        assert getattr(cell, group).name == name


def test_valid_pairings():
    valid = set()
    grid = itertools.product(["nltcs", "wdbc"], options("mode"), ["greedy", "fgm"])
    for dataset, mode, attack in grid:
        try:
            command_for(f"dataset={dataset} mode={mode} attack={attack}").cell.check()
        except InvalidCellError:
            continue
        valid.add((dataset, mode, attack))
    assert valid == {
        *(
            ("nltcs", mode, "greedy")
            for mode in ("generative", "robust", "regularized", "certified", "wasserstein")
        ),
        *(("wdbc", mode, "fgm") for mode in options("mode") if mode != "given"),
    }


def test_einet_is_rat_with_online_em_unless_told_otherwise():
    cell = command_for("model=einet").cell
    assert (cell.optimizer.name, cell.optimizer.lr, cell.optimizer.batch_size) == (
        "online_em",
        0.05,
        100,
    )
    assert command_for("model=einet optimizer=adam").cell.optimizer.name == "adam"


def test_the_baseline_of_an_einet_trains_by_gradient():
    command_for("model=einet mode=baseline").cell.check()


@pytest.mark.parametrize(
    ("model", "adversary"), [("clt", "exact"), ("cnet", "exact"), ("hclt", "greedy")]
)
def test_robust_training_uses_the_strongest_adversary_unless_told_otherwise(model, adversary):
    def chosen(arguments):
        cell = command_for(f"model={model} mode=regularized {arguments}").cell
        return cell.resolve(load_data("")).mode.adversary

    assert (chosen(""), chosen("mode.adversary=greedy")) == (adversary, "greedy")


def test_training_and_attack_budgets_can_differ():
    cell = command_for("mode=robust attack=greedy h=2 attack.h=5").cell
    assert (cell.mode.h, cell.attack.h, cell.axes()["h"]) == (2, 5, 5)
    assert command_for("mode.h=3 mode.lam=2").cell == command_for("").cell


@pytest.mark.real_data
def test_the_default_depth_shrinks_to_fit_four_features():
    assert (
        command_for("dataset=authent").cell.resolve(load_data("dataset=authent")).model.depth == 2
    )
