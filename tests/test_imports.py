"""The layers import one way, and the lower ones need few libraries."""

import subprocess
import sys

import pytest

HEAVY = {"hydra", "omegaconf", "pydantic", "wandb", "art", "sklearn"}


@pytest.mark.parametrize(
    ("modules", "forbidden"),
    [
        ("pcbench", {"torch", *HEAVY}),
        ("pcbench.report.cli", {"torch", *HEAVY}),
        (
            "pcbench.model_file, pcbench.circuits.rat, pcbench.circuits.em, "
            "pcbench.attacks.worst_case, pcbench.attacks.norm_bounded, "
            "pcbench.attacks.min_norm, pcbench.circuits.image_layouts",
            {"pytorch_lightning", "pcbench.training", "pcbench.sweep", *HEAVY},
        ),
    ],
)
def test_imports(modules, forbidden):
    script = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not forbidden.intersection(loaded)
