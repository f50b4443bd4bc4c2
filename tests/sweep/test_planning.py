"""What a sweep decides before it launches anything."""

import random

import pytest
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from pcbench.errors import PcbenchError
from pcbench.results.manifest import Manifest
from pcbench.sweep import driver
from pcbench.sweep.backlog import Backlog
from pcbench.sweep.hydra.compose import Composer
from pcbench.sweep.hydra.groups import CONFIG_FOLDER
from pcbench.sweep.plan import plan
from pcbench.sweep.task import Done, Evaluation, Postponed, Training
from tests.support.commands import TINY, command_for, options, run, run_cell

GRID = f"-m dataset=wdbc,binary_digits mode=generative,robust attack=greedy,none h=1,2 {TINY}"


def planned(folder, *cells):
    jobs = [
        command_for(f"{TINY} wandb.mode=disabled paths.store={folder}/store {c}") for c in cells
    ]
    return plan(jobs, folder, "test", lambda cell: folder / cell.folder_name()).cells


def test_the_fast_composer_agrees_with_hydra():
    draw = random.Random(0)
    groups = ("dataset", "model", "mode", "attack", "optimizer", "launcher", "experiment", "scale")
    values = ["h=3", "seed=4", "+model.extra=1", "~attack.query", "stopping={stop_after:9}"]
    with initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
        composer = Composer(GlobalHydra.instance().config_loader(), "config", [])
        for _ in range(40):
            point = [f"{group}={draw.choice(options(group))}" for group in draw.sample(groups, 6)]
            point += draw.sample(values, 2)
            ours, hydras = composer.compose_grid([point])[0], compose("config", point)
            assert OmegaConf.to_container(ours) == OmegaConf.to_container(hydras), point


def test_a_dry_run_prints_the_plan_and_a_finished_sweep_loads_no_torch(tmp_path):
    first = run(tmp_path, f"{GRID} dry_run=true")
    assert "Skipping 4 cells" in first.stdout
    assert "Merged 3 cells" in first.stdout
    assert "9 cells, 0 finished and 9 to run; 5 models to train, and 0 in the store" in first.stdout
    assert not list(tmp_path.iterdir())

    assert run(tmp_path, f"{GRID} mode=generative").returncode == 0
    second = run(tmp_path, f"{GRID} dry_run=true").stdout
    assert "9 cells, 4 finished and 5 to run; 3 models to train, and 2 in the store" in second
    assert "train binary_digits-rat-robust-h2-seed0" in second

    again = run(tmp_path, f"{GRID} mode=generative", python_options=["-X", "importtime"])
    assert "4 finished and 0 to run" in again.stdout
    assert " torch\n" not in again.stderr


@pytest.mark.parametrize(
    ("grid", "key", "expected"),
    [
        ("-m dataset=wdbc attack=fgm,pgd,hsj attack.steps=7", "attack.steps", [None, 7, 7]),
        ("-m model=clt,cnet model.smoothing=0.5", "model.smoothing", [0.5, 0.5]),
        ("-m model=hclt,rat model.repetitions=1,2", "model.repetitions", [None, 1, 2]),
        ("experiment=demo mode=baseline attack=pgd attack.steps=7", "attack.steps", [7, 7]),
        (
            "-m optimizer=online_em,full_em optimizer.pseudocount=0.1",
            "optimizer.pseudocount",
            [0.1, 0.1],
        ),
        ("-m model=rat,class_selective model/member=cnet", "model.member.name", [None, "cnet"]),
        (
            "-m model=class_selective model/member=rat,hclt model.member.states=2",
            "model.member.states",
            [None, 2],
        ),
    ],
)
def test_a_setting_applies_to_the_swept_options_that_have_it(tmp_path, grid, key, expected):
    (tmp_path / "plan.py").write_text(
        "from pcbench import cli\nfrom pcbench.sweep.driver import Driver\n"
        "Driver.run = lambda self, backlog: None\ncli.main()"
    )
    done = run(tmp_path, f"{grid} hydra.sweep.dir=out", tmp_path / "plan.py")
    assert done.returncode == 0, done.stderr
    assert [cell.get(key) for cell in Manifest.read(tmp_path / "out").cells.values()] == expected


def test_models_come_before_attacks_and_attacks_before_transfers(tmp_path):
    cells = planned(tmp_path, "mode=robust attack=greedy", "mode=robust attack=random", "")
    stages = Backlog.of(cells).stages()
    assert [{type(task) for task in stage} for stage in stages] == [{Training}, *[{Evaluation}] * 2]
    modes = [sorted(task.planned.cell.mode.name for task in stage) for stage in stages]
    assert modes == [["generative", "robust"], ["generative"] * 3, ["robust"] * 2]
    assert stages[2][0].run() == Postponed()


def test_a_job_never_waits_for_a_lock(tmp_path):
    (cell,) = planned(tmp_path, "")
    (training,), _ = Backlog.of([cell]).stages()
    with cell.store._lock(cell.keys.model):
        assert training.run() == Postponed()
        assert (Backlog.of([cell]).elsewhere, Backlog.of([cell]).stages()) == ([cell], [])
    assert not Backlog.of([cell]).elsewhere


@pytest.mark.parametrize("change", ["software", "data_checksum"])
def test_a_job_refuses_to_run_with_other_code_or_data_than_planned(tmp_path, change):
    (training,), _ = Backlog.of(planned(tmp_path, "")).stages()
    object.__setattr__(training if change == "software" else training.planned.keys, change, "other")
    assert "changed after the sweep began" in training.run().message
    assert not list(tmp_path.rglob("model.pt"))


@pytest.mark.real_data
@pytest.mark.parametrize(("table", "models"), [("4.3", 32), ("C", 69), ("D", 162)])
def test_the_paper_scale_lists_the_models_of_the_thesis(tmp_path, table, models):
    done = run(tmp_path, f"experiment=thesis-table-{table} scale=paper dry_run=true")
    assert f"{models} cells, 0 finished and {models} to run; {models} models to" in done.stdout


def test_every_mode_transfers_from_the_generative_cell_of_its_grid(tmp_path):
    modes = ("generative", "discriminative", "robust")
    generative, *others = planned(tmp_path, *(f"mode={mode} attack=greedy" for mode in modes))
    assert [other.source.cell for other in others] == [generative.cell] * 2


def test_a_store_that_the_jobs_do_not_share_ends_the_sweep(tmp_path, monkeypatch):
    monkeypatch.setattr(Training, "run", lambda task: Done())
    monkeypatch.setattr(driver, "POLL_SECONDS", 0)
    with pytest.raises(PcbenchError, match="Do all nodes share"):
        run_cell(tmp_path, "")
