"""A key covers all the code that computes its entry, and little else."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import pcbench
from pcbench.sweep import evaluate, fingerprint, train
from pcbench.sweep.plan import plan
from tests.support.commands import ROOT, TINY, command_for, records_in, run, run_cell
from tests.support.mixed import write_mixed_table

CELLS = {
    "mlp": "dataset=wdbc model=mlp mode=discriminative attack=pgd",
    "matched cnn": "dataset=digits model=conv_small mode=baseline attack=noise",
    "made": "model=made attack=greedy",
    "real rat": "dataset=wdbc attack=min_norm",
    "adversarial rat": "dataset=wdbc mode=adversarial attack=hsj",
    "einet": "model=einet attack=random",
    "conv": "dataset=digits model=conv_small attack=fgm",
    "hclt": "model=hclt mode=robust attack=worst_case",
    "cnet": "model=cnet",
}
UNEDITED = {}
SCRIPT = """
import json, sys
from pcbench.sweep.hydra.compose import compose_point
from pcbench.sweep.hydra.parse import parse_command
from pcbench.sweep.keys import Keys
keys = {}
for name, point in json.load(open("cells.json")).items():
    own = Keys(parse_command(compose_point(point.split())).cell, "dataset=" not in point, "", "")
    keys[name] = own.model, own.attack_code.fingerprint(), own.clean_code.fingerprint()
print(json.dumps(keys))
"""


@pytest.fixture
def checkout(tmp_path):
    for name in ("pcbench", "conf", "hydra_plugins"):
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("*.pyc"))
    shutil.copy(ROOT / "run.py", tmp_path)
    (tmp_path / "keys.py").write_text(SCRIPT)
    (tmp_path / "cells.json").write_text(json.dumps(CELLS))
    return tmp_path


def edit(checkout, file, old, new):
    path = checkout / "pcbench" / file
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def keys(checkout):
    done = run(checkout, "", checkout / "keys.py")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.fixture
def before(checkout):
    """The keys of the code as it is, computed once."""
    if not UNEDITED:
        UNEDITED.update(keys(checkout))
    return UNEDITED


def edit_what_trains_nothing(checkout):
    edit(checkout, "circuits/sums.py", "Weights that sum to one", "Weights, which add up to one")
    edit(checkout, "circuits/sums.py", "def forward(self) -> Tensor", "def forward(self) -> Any")
    edit(checkout, "__init__.py", pcbench.__version__, "99.0")
    edit(checkout, "training/modes.py", "Try a smaller", "Choose a smaller")
    edit(checkout, "sweep/components/base.py", "Choose model=rat.", "Take model=rat.")
    edit(checkout, "report/overview/page.py", "EXAMPLES = 8", "EXAMPLES = 9")
    edit(checkout, "attacks/min_norm.py", "ANCHORS = 18", "ANCHORS = 17")


def test_a_docstring_the_version_a_message_a_report_and_an_attack_retrain_nothing(checkout, before):
    edit_what_trains_nothing(checkout)
    after = keys(checkout)
    assert [name for name in CELLS if before[name][0] != after[name][0]] == []
    assert [name for name in CELLS if before[name] != after[name]] == ["mlp", "real rat"]


@pytest.mark.parametrize(
    ("file", "old", "new", "retrained"),
    [
        ("circuits/products.py", "HEADROOM = 1e30", "HEADROOM = 1e29", {"conv"}),
        ("circuits/trees.py", "result[node] + evidence", "evidence[node] + result", {"cnet"}),
        (
            "circuits/leaves.py",
            "-0.5 / variances",
            "-1 / variances",
            {"real rat", "adversarial rat", "conv"},
        ),
        ("circuits/leaves.py", "FACTOR_NUDGE = 3.5", "FACTOR_NUDGE = 3", {"einet", "hclt"}),
        (
            "circuits/sums.py",
            "2 * units * units * n",
            "units * n",
            {"real rat", "adversarial rat", "einet"},
        ),
        ("baselines/network.py", "xavier_uniform_", "xavier_normal_", {"mlp", "matched cnn"}),
        ("baselines/mlp.py", "nn.ReLU()", "nn.Tanh()", {"mlp"}),
        ("circuits/em.py", "MIN_FLOW = 1e-20", "MIN_FLOW = 1e-9", {"einet", "cnet"}),
        (
            "circuits/hclt.py",
            "import Scaled, SumWeights, mix",
            "import Scaled, SumWeights, mix_products as mix",
            {"hclt"},
        ),
        ("training/batches.py", "randperm", "arange", set(CELLS)),
    ],
)
def test_editing_a_layer_retrains_exactly_the_models_that_use_it(
    checkout, before, file, old, new, retrained
):
    edit(checkout, file, old, new)
    after = keys(checkout)
    assert {name for name in CELLS if before[name][0] != after[name][0]} == retrained


def test_a_sweep_reuses_what_its_keys_say(checkout):
    def reused():
        grid = "-m dataset=wdbc model=mlp,rat mode=discriminative attack=min_norm samples=2"
        done = run(checkout, f"{grid} {TINY} wandb.mode=disabled", checkout / "run.py")
        assert done.returncode == 0, done.stderr
        about = {r["cell"]["model"]: r["provenance"] for r in records_in(checkout).values()}
        return {name: (own["model_reused"], own["result_reused"]) for name, own in about.items()}

    reused()
    edit_what_trains_nothing(checkout)
    assert reused() == {"mlp": (True, False), "rat": (True, False)}
    edit(checkout, "circuits/sums.py", "WEIGHT_FLOOR = 1e-15", "WEIGHT_FLOOR = 1e-3")
    assert reused() == {"mlp": (True, True), "rat": (False, False)}


@pytest.mark.parametrize(
    "cell",
    [
        *CELLS.values(),
        "dataset=digits model=pd mode=hybrid attack=missing",
        "model=learnspn model.min_rows=500 attack=credal",
        "model=mixture model/member=clt model.members=2 mode=wasserstein attack=wasserstein",
        "dataset=digits model=pd mode=baseline attack=cw",
        "dataset=digits model=rat_image mode=regularized attack=ensemble attack.hsj_steps=1",
        "dataset=large_digits model=cnn mode=baseline attack=mnist_c attack.source=generated",
        "dataset=wdbc mode=baseline",
        "dataset=wdbc mode=baseline attack=boundary",
        "TABLE mode=baseline attack=opt attack.h=0",
        "model=class_selective model/member=cnet mode=robust attack=worst_case",
        "model=class_selective model/member=hclt attack=completion optimizer=full_em",
        "model=clt attack=evidence",
        "TABLE mode=adversarial attack=pgd threat.fixed=c0 threat.units=range",
        "TABLE model=hclt mode=robust attack=greedy optimizer=online_em",
        "TABLE mode=baseline attack=fgm",
        "TABLE model=class_selective model/member=cnet attack=greedy dataset.ignore=[c0,c1,c4,c5]",
    ],
)
def test_no_code_runs_that_the_key_does_not_cover(tmp_path, monkeypatch, cell):
    table = f"dataset=table dataset.path={write_mixed_table(tmp_path)} dataset.label=y"
    cell = cell.replace("TABLE", table)
    cell = f"scale=smoke samples=1 mode.steps=1 attack.transfers=false {cell}"
    (planned,) = plan([command_for(cell)], tmp_path, "", lambda cell: tmp_path).cells
    checked = []

    def trace(owner, name, code):
        function, ran = getattr(owner, name), set()

        def traced(*arguments):
            sys.setprofile(lambda frame, event, _: ran.add(frame.f_code))
            try:
                return function(*arguments)
            finally:
                sys.setprofile(None)
                checked.append([own for own in names(ran) if not is_covered(own, code.covered())])

        monkeypatch.setattr(owner, name, traced)

    trace(train, "lay_out", planned.keys.layout_code)
    trace(train, "train_model", planned.keys.training_code)
    trace(evaluate, "score", planned.keys.clean_code)
    trace(evaluate, "attack", planned.keys.attack_code)
    run_cell(tmp_path, cell, sizes="")
    assert checked == [[]] * 4


def names(code_objects):
    for own in code_objects:
        path = Path(own.co_filename)
        # The bodies of modules and classes run at import. Epochs are only logged.
        if path.is_relative_to(ROOT / "pcbench") and own.co_flags & 1 and own.co_name[0] != "<":
            module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
            if not module.startswith(("pcbench.sweep.wandb", "pcbench.sweep.entries")):
                yield module, own.co_qualname.split(".")


def is_covered(name, covered):
    module, parts = name
    if parts[-1] in ("subject", "baseline", "of"):  # the key has the settings that these give
        return True
    by_member = module.startswith(fingerprint.BY_MEMBER) and parts[0][0].isupper()
    return ".".join([module, *parts[: 1 + by_member]]) in covered


def test_a_source_file_edited_after_the_start_is_refused(monkeypatch):
    monkeypatch.setitem(fingerprint._MODIFIED_AT_START, ROOT / "pcbench/baselines/mlp.py", 0)
    fingerprint._load.cache_clear()
    with pytest.raises(pcbench.PcbenchError, match="changed after this command started"):
        fingerprint.Code(("pcbench.baselines.mlp.Mlp",)).load()


OWN_MODES = """
from pydantic import SerializeAsAny
from pcbench.sweep.components.base import ModelSettings
from pcbench.sweep.components.modes import Discriminative
try:
    from . import helper
except ImportError:
    import helper

class Smooth(Discriminative): ...
class Sharp(Discriminative): ...
class Taught(Discriminative):
    teacher: SerializeAsAny[ModelSettings]

@helper.convert
def scaled(factor: float):
    "Words."
    helper.info("half")
"""


@pytest.mark.parametrize(
    ("file", "old", "new", "stale"),
    [
        ("own/chosen.py", "Smooth as", "Sharp as", {"alias"}),
        ("own/modes.py", "factor: float", "factor: int", {"alias", "taught"}),
        ("own/modes.py", '"half"', '"full"', {"alias", "taught"}),
        ("own/helper.py", "abs", "round", {"alias", "taught"}),
        ("own/modes.py", "Words.", "Other words.", set()),
        ("pcbench/baselines/mlp.py", "nn.ReLU()", "nn.Tanh()", {"taught"}),
    ],
)
def test_a_users_settings_class_counts_with_all_that_picks_its_code(
    checkout, monkeypatch, file, old, new, stale
):
    teacher = "{_target_: pcbench.sweep.components.networks.Mlp, name: mlp, depth: 1, width: 2}"
    (checkout / "own/mode").mkdir(parents=True)
    for name, text in {
        "modes.py": OWN_MODES,
        "helper.py": "convert = info = lambda own: abs",
        "chosen.py": "from modes import Smooth as Chosen",
        "mode/alias.yaml": "_target_: chosen.Chosen\nname: alias",
        "mode/taught.yaml": f"_target_: modes.Taught\nname: taught\nteacher: {teacher}",
    }.items():
        (checkout / "own" / name).write_text(text)
    cells = {name: f"dataset=wdbc mode={name}" for name in ("alias", "taught")}
    (checkout / "cells.json").write_text(json.dumps(cells))
    monkeypatch.setenv("PCBENCH_CONFIG_DIR", str(checkout / "own"))
    before = keys(checkout)
    edit(checkout, f"../{file}", old, new)
    after = keys(checkout)
    assert {name for name in cells if before[name][0] != after[name][0]} == stale


def test_a_users_file_edited_between_its_import_and_its_hash_is_refused(tmp_path):
    own = shutil.copytree(ROOT / "examples/own", tmp_path / "own")
    with (own / "trades.py").open("a") as file:  # as an editor might, while torch loads
        file.write("with open(__file__, 'a') as file:\n    file.write('Trades.edited = True')\n")
    done = run(tmp_path, f"--config-dir own dataset=wdbc mode=trades {TINY} wandb.mode=disabled")
    assert "trades.py changed after this command started" in done.stderr
    assert not list(tmp_path.rglob("model.pt"))
