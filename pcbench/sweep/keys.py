"""What determines each kind of entry in the store. Equal identities share one entry."""

from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

from pcbench.sweep.cell import Cell
from pcbench.sweep.components.base import Component
from pcbench.sweep.fingerprint import Code
from pcbench.sweep.store import MODEL_FILE, SAMPLES_FILE, Entry, digest

TRAINING_LIBRARIES = ("numpy", "pytorch-lightning", "torch")
ATTACK_LIBRARIES = (
    "adversarial-robustness-toolbox",
    "numpy",
    "scikit-image",
    "scikit-learn",
    "scipy",
    "torch",
)

SERVES = {
    "leaves.BernoulliLeaves": ["bits"],
    "leaves.GaussianLeaves": ["numbers", "mixed"],
    "mixed.MixedLeaves": ["mixed"],
    "cutset.CutsetNetwork": ["bits"],
    "category_cutset.CategoryCutset": ["mixed"],
}


@dataclass(frozen=True)
class Keys:
    """Of a resolved cell. The data counts by content, not by name or location."""

    cell: Cell
    binary: bool
    training_checksum: str  # of the data without its test rows
    data_checksum: str
    mixed: bool = False
    validated: bool = False  # whether the attack meets the validation rows too

    @cached_property
    def training_code(self) -> Code:
        return self._code("train.train_model", self.cell.mode, self.cell.optimizer)

    @cached_property
    def layout_code(self) -> Code:
        return self._code("train.lay_out")

    @cached_property
    def attack_code(self) -> Code:
        return self._code("evaluate.attack", self.cell.attack)

    @cached_property
    def clean_code(self) -> Code:
        return self._code("evaluate.score")

    @cached_property
    def validation_code(self) -> Code:
        return self._code("evaluate.validate", self.cell.attack)

    def software(self) -> str:
        """All that the cell's tasks run on."""
        codes = [self.training_code, self.layout_code, self.attack_code, self.clean_code]
        codes += [self.validation_code] if self.validated else []
        libraries = _versions(*TRAINING_LIBRARIES, *ATTACK_LIBRARIES)
        return digest([*map(Code.fingerprint, codes), libraries])

    def layout(self) -> dict[str, Any]:
        return {
            "model": self.cell.settings()["model"],
            "subject": [self.cell.subject.classes(), self.cell.subject.model_dump(mode="json")],
            "seed": self.cell.seed,
            "data": self.training_checksum,
            "code": self.layout_code.fingerprint(),
            "libraries": _versions(*TRAINING_LIBRARIES),
        }

    @cached_property
    def model(self) -> dict[str, Any]:
        settings = self.cell.settings()
        del settings["dataset"], settings["attack"]
        if not self.cell.mode.under_threat:
            del settings["threat"]
        code = digest([self.layout_code.fingerprint(), self.training_code.fingerprint()])
        return settings | self.layout() | {"code": code}

    def scores(self, model: Entry) -> dict[str, Any]:
        return {
            "model": model.checksums[MODEL_FILE],
            "data": self.data_checksum,
            "code": self.clean_code.fingerprint(),
            "libraries": _versions(*ATTACK_LIBRARIES),
        }

    def attack(self) -> dict[str, Any]:
        settings = self.cell.settings()
        return {
            key: settings[key]
            for key in ["attack", *["threat"] * bool(self.cell.attack.under_threat)]
        }

    def result(self, model: Entry, source: Entry | None) -> dict[str, Any]:
        """`source` is the result whose points are transferred."""
        return self.scores(model) | {
            **self.attack(),
            "seed": self.cell.seed,
            "transfer": source.checksums[SAMPLES_FILE] if source else None,
            "code": digest([self.clean_code.fingerprint(), self.attack_code.fingerprint()]),
        }

    def validation(self, model: Entry) -> dict[str, Any] | None:
        """An entry of its own, so that sweeps with and without it share their test results."""
        if not self.validated:
            return None
        own = {"seed": self.cell.seed, "split": "valid", "code": self.validation_code.fingerprint()}
        return self.scores(model) | self.attack() | own

    def _code(self, function: str, *parts: Component) -> Code:
        classes = tuple(name for part in (self.cell.subject, *parts) for name in part.classes())
        # A stored model runs the code that built it, and ours build only what suits the data.
        called = ("build",) * function.startswith("evaluate")
        kind = "mixed" if self.mixed else "bits" if self.binary else "numbers"
        idle = tuple(f"pcbench.circuits.{name}" for name, own in SERVES.items() if kind not in own)
        idle *= all(name.startswith("pcbench.") for name in classes)
        return Code((f"pcbench.sweep.{function}", *classes), called, idle)


@cache
def _versions(*distributions: str) -> dict[str, str]:
    return {name: version(name) for name in distributions}
