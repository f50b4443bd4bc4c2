"""What determines a cell's model and its result. Equal identities share one store entry."""

from typing import Any

from pcbench.sweep.cell import Cell
from pcbench.sweep.fingerprint import code_fingerprint, digest, library_versions
from pcbench.sweep.store import Entry

MODEL_FILE = "model.pt"
TRAINING_FILE = "training.json"
OUTCOME_FILE = "outcome.json"
SAMPLES_FILE = "samples.npz"

TRAINING_LIBRARIES = ("numpy", "pytorch-lightning", "torch")
ATTACK_LIBRARIES = (
    "adversarial-robustness-toolbox",
    "numpy",
    "scikit-image",
    "scikit-learn",
    "scipy",
    "torch",
)


def training_modules(cell: Cell) -> tuple[str, ...]:
    parts = (cell.subject, cell.mode, cell.optimizer)
    return ("pcbench.sweep.train", *(module for part in parts for module in part.modules()))


def attack_modules(cell: Cell) -> tuple[str, ...]:
    parts = (cell.attack, cell.subject)
    return ("pcbench.sweep.evaluate", *(module for part in parts for module in part.modules()))


def software(modules: tuple[str, ...]) -> str:
    libraries = library_versions(*TRAINING_LIBRARIES, *ATTACK_LIBRARIES)
    return digest([code_fingerprint(modules), libraries])


def model_identity(cell: Cell, training_checksum: str) -> dict[str, Any]:
    """The data counts by content, not by name or location."""
    settings = cell.settings()
    del settings["dataset"], settings["attack"]
    return {
        **settings,
        "subject": type(cell.subject).__qualname__,
        "data": training_checksum,
        "code": code_fingerprint(training_modules(cell)),
        "libraries": library_versions(*TRAINING_LIBRARIES),
    }


def result_identity(
    cell: Cell, data_checksum: str, model: Entry, source: Entry | None
) -> dict[str, Any]:
    """`source` is the result whose points are transferred."""
    return {
        "model": model.checksums[MODEL_FILE],
        "data": data_checksum,
        "attack": cell.settings()["attack"],
        "seed": cell.seed,
        "transfer": source.checksums[SAMPLES_FILE] if source else None,
        "code": code_fingerprint(attack_modules(cell)),
        "libraries": library_versions(*ATTACK_LIBRARIES),
    }
