"""Records and manifests, those of format 1 too, and the table of metrics."""

import json
import math
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from fnmatch import fnmatchcase

import pytest

import pcbench
from pcbench.errors import StoredFileError
from pcbench.results.cells import read_cells
from pcbench.results.metrics import METRICS, metric, of_robustness
from pcbench.results.migrations import kinds_in_format_1
from pcbench.results.record import Record
from tests.support.commands import ROOT, command_for, kinds_of

RELEASED = ROOT / "tests/stored/format-1"


def test_a_record_is_strict_json_and_keeps_infinite_distances_and_its_kinds(tmp_path):
    kinds = kinds_of("baseline", "hsj")
    record = Record("ok", {}, {}, {}, metrics={"distance/median": math.inf}, kinds=kinds)
    record.write(tmp_path)
    assert '"distance/median": null' in (tmp_path / "result.json").read_text()
    assert Record.read(tmp_path / "result.json") == record


def test_a_record_of_a_later_release_is_refused(tmp_path):
    (tmp_path / "result.json").write_text('{"format": 3}')
    with pytest.raises(StoredFileError, match="Upgrade pcbench"):
        Record.read(tmp_path / "result.json")


@pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("*/result.json")), ids=lambda p: p.parent.name
)
def test_a_released_record_opens_whole(path):
    stored, record = json.loads(path.read_text()), Record.read(path)
    del stored["format"]
    stored["metrics"] = {k: math.inf if v is None else v for k, v in stored["metrics"].items()}
    assert {name: getattr(record, name) for name in stored} == stored


@pytest.mark.parametrize(
    "pair",
    [
        *(f"mode={own}" for own in ("baseline", "hybrid", "adversarial", "robust", "regularized")),
        *(f"attack={own}" for own in ("greedy", "evidence", "completion", "worst_case", "random")),
        *(f"attack={own}" for own in ("fgm", "pgd", "cw", "hsj", "min_norm", "ensemble")),
        *(f"attack={own}" for own in ("noise", "missing", "mnist_c")),
    ],
)
def test_the_parts_of_format_1_get_the_kinds_that_they_declare_today(pair):
    cell = command_for(f"dataset=wdbc {pair}").cell
    migrated, declared = kinds_in_format_1(cell.axes()), cell.kinds()
    assert migrated.mode == declared.mode
    assert replace(migrated.attack, caveat="") == replace(declared.attack, caveat="")


def test_a_released_sweep_is_read_with_its_pending_cells(tmp_path):
    shutil.copytree(RELEASED / "cnn", tmp_path / "done")
    axes = Record.read(tmp_path / "done/result.json").cell
    cells = {"done": axes, "pending": axes | {"attack": "hsj"}}
    manifest = {"experiment": None, "scale": "laptop", "overrides": [], "started": "2020"}
    (tmp_path / "sweep.json").write_text(json.dumps(manifest | {"cells": cells}))
    found = [(cell.status, cell.kinds.attack.gradients) for cell in read_cells(tmp_path)]
    assert found == [("done", True), ("pending", False)]
    assert len(pcbench.results(RELEASED)) == len(list(RELEASED.iterdir()))


def test_the_function_results_outlives_the_import_of_its_namesake():
    script = "import pcbench.results.record, pcbench; assert callable(pcbench.results)"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=ROOT)


def test_the_docs_and_the_table_know_the_same_metrics():
    page = (ROOT / "docs/results.md").read_text()
    heads = " ".join(re.findall(r"(?m)^\| (`\w+/.*?) \|", page[: page.index("## Folders")]))
    named = re.findall(r"`(\w+/\w+)`", heads)
    assert [name for name in named if not metric(name)] == []
    undocumented = [own for own in METRICS if not any(fnmatchcase(n, own) for n in named)]
    assert [own for own in undocumented if not re.search(r"pixel_error|top3|at_0\.", own)] == []


def test_only_scores_under_attack_count_as_robustness():
    robust = ["attacked/top5_accuracy", "distance/mean_hsj", "corrupted/accuracy_0.5"]
    assert all(map(of_robustness, robust))
    assert not any(map(of_robustness, ["clean/top5_accuracy", "attacked/ll", "mine/own"]))
    assert metric("clean/cll_50").label == "clean\ncll 50%"


@pytest.mark.parametrize(
    ("right", "beats"), [((91, 18), True), ((105, 4), False), ((70, 30), False), ((105, 6), True)]
)
def test_a_slight_lead_on_the_majority_counts_if_the_classes_are_told_apart(right, beats):
    metrics = {"clean/accuracy": sum(right) / 150, "clean/majority": 0.7}
    metrics["clean/balanced_accuracy"] = (right[0] / 105 + right[1] / 45) / 2
    about = {"test_rows": 150, "test_class_rows": [105, 45]}
    assert Record("ok", {}, {}, about, metrics=metrics).beats_majority() is beats
