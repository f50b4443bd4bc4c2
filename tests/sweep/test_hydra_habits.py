"""What a user of Hydra expects of a grid, and what the terminal says while it runs."""

import logging
import shlex

import pytest
import yaml
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

import pcbench
from pcbench.results.record import Record
from pcbench.sweep.backlog import Backlog
from pcbench.sweep.hydra.command_line import parser
from pcbench.sweep.hydra.groups import CONFIG_FOLDER
from pcbench.sweep.hydra.launchers import equivalent
from pcbench.sweep.names import named
from pcbench.sweep.terminal import Headlines, Progress, without_repeats
from tests.support.commands import TINY, command_for, kinds_of, records_in, run
from tests.sweep.test_planning import planned

WHERE = (
    "paths.store=${hydra:runtime.cwd}/kept "
    "wandb.project=${hydra:runtime.choices.model}${hydra:job.num} "
    "hydra.sweep.dir=${hydra:runtime.cwd}/out"
)
GRID = f"-m dataset=wdbc model=rat,mlp mode=discriminative attack=pgd eps=0.1,0.2 {TINY} {WHERE}"


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("habits")
    done = run(folder, f"{GRID} samples=2 attack.from_boundary=false wandb.mode=disabled")
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


def test_each_cell_has_the_files_that_hydra_composes_from_its_overrides(sweep):
    folder, _ = sweep
    assert len(list((folder / "kept").rglob("model.pt"))) == 2
    numbers = []
    for path, record in records_in(folder / "out").items():
        config, hydra, overrides = (
            yaml.safe_load((path / f".hydra/{name}.yaml").read_text())
            for name in ("config", "hydra", "overrides")
        )
        with initialize_config_dir(str(CONFIG_FOLDER), version_base="1.3"):
            assert config == OmegaConf.to_container(compose("config", overrides))
        runtime = hydra["hydra"]["runtime"]
        assert (runtime["output_dir"], runtime["cwd"]) == (str(path), str(folder))
        assert runtime["choices"]["model"] == record["cell"]["model"]
        assert config["eps"] == record["config"]["attack"]["eps"]
        numbers.append(hydra["hydra"]["job"]["num"])
    assert sorted(numbers) == [0, 1, 2, 3]


def test_the_terminal_names_each_job_and_gives_each_warning_once(sweep):
    _, shown = sweep
    assert "[6/6] wdbc-mlp-discriminative-pgd-l2-seed0 attack.eps=0.2\n" in shown
    assert "] train wdbc-rat-discriminative-seed0: done" in shown
    assert shown.count("before it converged") == 1
    assert "in the records of 3 more cells" in shown
    assert shown.count("attacked/accuracy") == 4
    assert "distance/median" not in shown


def test_cfg_prints_each_point_and_runs_nothing(tmp_path):
    done = run(tmp_path, f"{GRID} --cfg job --resolve")
    points = list(yaml.safe_load_all(done.stdout))
    assert [own["wandb"]["project"] for own in points] == ["rat0", "rat1", "mlp2", "mlp3"]
    assert [own["attack"]["eps"] for own in points] == [0.1, 0.2, 0.1, 0.2]
    assert points[0]["paths"]["store"] == f"{tmp_path}/kept"
    assert not list(tmp_path.iterdir())


def test_the_version_is_ours(capsys):
    with pytest.raises(SystemExit):
        parser().parse_args(["--version"])
    assert capsys.readouterr().out == f"pcbench {pcbench.__version__}\n"


def test_the_command_in_place_of_submitit_asks_for_the_same():
    theirs = "timeout_min=30 mem_gb=4 cpus_per_task=3 partition='a,b' gres=gpu:a100:1 nodes=1"
    arguments = ["-m", "hydra/launcher=submitit_slurm", 'wandb.project="my $(own)"']
    arguments += [f"hydra.launcher.{own}" for own in theirs.split()]
    _, line, rest = equivalent("submitit_slurm", arguments).splitlines()
    words = shlex.split(line)
    command = command_for(words[words.index("-m") + 1 :])
    ours = command.launcher
    assert (ours.name, ours.minutes, ours.memory_gb, ours.cpus) == ("slurm", 30, 4, 3)
    assert (ours.partition, ours.gpus, ours.gpu_type) == ("a,b", 1, "a100")
    assert command.wandb.project == "my $(own)"
    assert rest == "It has nothing for hydra.launcher.nodes."


def test_jobs_are_named_by_the_settings_that_tell_them_apart(tmp_path):
    shared = "mode=regularized attack=random attack.transfers=false"
    points = ["", "mode.lam=2", "mode.lam=2 attack.neighbours=3", "optimizer=full_em", "seed=1"]
    cells = planned(tmp_path, *(f"{shared} {own}" for own in points))
    trainings, attacks = ([t.label() for t in own] for own in Backlog.of(named(cells)).stages())
    assert [name.partition("-h1-")[2] for name in trainings] == [
        "seed0 mode.lam=1.0 optimizer=adam",
        "seed0 mode.lam=2.0 optimizer=adam",
        "seed0 mode.lam=1.0 optimizer=full_em",
        "seed1",
    ]
    assert len(set(attacks)) == 5
    assert attacks[2].endswith("mode.lam=2.0 attack.neighbours=3 optimizer=adam")


def test_the_time_left_follows_the_pace_of_each_type_of_task():
    progress = Progress(["training"] * 2 + [0] * 10, now=0)
    assert progress.after("training", 600) == "1/12, about 1 h 50 min left"
    progress.after("training", 1200)
    assert progress.after(0, 1220) == "3/12, about 3 min left"
    assert Progress([0, 0], now=0).after(0, 1) == "1/2"


def test_a_figure_that_says_nothing_under_its_attack_is_left_out(tmp_path):
    for attack, shown in (("pgd", "attacked/accuracy 0.000"), ("min_norm", "distance/median inf")):
        metrics = {"distance/median": float("inf"), "attacked/accuracy": 0.0}
        Record("ok", {}, {}, {}, metrics=metrics, kinds=kinds_of("generative", attack)).write(
            tmp_path
        )
        assert Headlines().of(tmp_path).strip() == shown


def test_a_table_says_a_thing_once_but_a_launcher_may_repeat_itself(caplog):
    with without_repeats():
        for name in ["pcbench.data.own.reading", "pcbench.sweep.launchers.slurm"] * 2:
            logging.getLogger(name).warning("from %s", name.split(".")[1])
    assert caplog.messages == ["from data", "from sweep", "from sweep"]
