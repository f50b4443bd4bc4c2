"""Imports point one way and form no circle, and the lower folders need few libraries."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter

import pytest

from tests.support.commands import ROOT

# Each may import only those before it.
ORDER = (
    "errors graph runtime data results models circuits baselines attacks proofs training "
    "evaluation report sweep estimators cli"
)
HEAVY = {"hydra", "omegaconf", "pydantic", "wandb", "art", "sklearn", "pandas"}
PATHS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "pcbench").rglob("*.py")
}


def imports(module):
    """Also the late ones, and those for type checks."""
    for node in ast.walk(ast.parse(PATHS[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in PATHS else node.module for name in names)


# The package's own functions stand above everything, and import late.
GRAPH = {module: set(imports(module)) - {"pcbench"} for module in PATHS if module != "pcbench"}


def test_imports_point_one_way():
    rank = {f"pcbench.{name}": place for place, name in enumerate(ORDER.split())}

    def place(module):
        return rank[".".join(module.split(".")[:2])]

    pairs = ((module, other) for module, own in GRAPH.items() for other in own & PATHS.keys())
    assert [pair for pair in pairs if place(pair[0]) < place(pair[1])] == []


def test_imports_form_no_circle():
    assert set(TopologicalSorter(GRAPH).static_order()) >= GRAPH.keys()


@pytest.mark.parametrize(
    ("libraries", "homes"),
    [
        (("hydra", "omegaconf"), "pcbench.sweep.hydra."),
        (("wandb",), ("pcbench.sweep.wandb.", "pcbench.report.dashboard")),
        (("pytorch_lightning",), "pcbench.training."),
    ],
)
def test_a_framework_stays_in_its_folder(libraries, homes):
    users = [m for m, own in GRAPH.items() if any(name.startswith(libraries) for name in own)]
    assert users
    assert [module for module in users if not module.startswith(homes)] == []


def test_the_tests_mirror_the_folders():
    ours, tested = (
        {p.parent.name for p in ROOT.glob(f"{top}/*/*.py")} for top in ("pcbench", "tests")
    )
    assert tested - {"support"} == ours


LOW = [
    module
    for module in PATHS
    if module.startswith(("pcbench.circuits", "pcbench.proofs", "pcbench.attacks"))
    and not module.endswith((".art", ".corruptions"))
]


@pytest.mark.parametrize(
    ("modules", "forbidden"),
    [
        (["pcbench"], {"torch", *HEAVY}),
        (["pcbench.report.cli", "pcbench.sweep.pruning"], {"torch", *HEAVY}),
        (LOW, {"pytorch_lightning", *HEAVY}),
    ],
)
def test_what_an_import_loads(modules, forbidden):
    script = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not forbidden.intersection(loaded)
