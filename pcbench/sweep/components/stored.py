"""The `model` group: a model that was trained elsewhere."""

from __future__ import annotations

import hashlib
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

from pydantic import field_validator

from pcbench.data.preprocessing import Preprocessing
from pcbench.errors import ConfigError, InvalidCellError, StoredFileError
from pcbench.sweep.components.base import CIRCUIT, ModelSettings, Trait
from pcbench.sweep.components.networks import EqualSizeMlp, NetworkSettings

if TYPE_CHECKING:
    from pcbench.data.dataset import Dataset
    from pcbench.models.base import Model


class _Opened(NamedTuple):
    model: Model
    sha256: str


@lru_cache(maxsize=4)
def _open(path: Path, _stamp: tuple[int, int]) -> _Opened:
    from pcbench.circuits.importers.files import open_model

    with path.open("rb") as file:
        return _Opened(open_model(path), hashlib.file_digest(file, "sha256").hexdigest())


class File(ModelSettings):
    default_lr: ClassVar = 0.03

    path: str
    sha256: str | None  # so that the store tells two versions of a file apart

    @field_validator("path", mode="before")
    @classmethod
    def _is_given(cls, path: Any) -> Any:
        if not path:
            raise ConfigError("model=file needs a file: model.path=FILE.")
        return path

    def opened(self) -> _Opened:
        if not (path := Path(self.path).expanduser().absolute()).is_file():
            raise StoredFileError(f"model.path={self.path} is not a file.")
        opened = _open(path, (path.stat().st_mtime_ns, path.stat().st_size))
        if self.sha256 not in (None, opened.sha256):
            raise StoredFileError(f"{self.path} has changed: its SHA-256 is not {self.sha256}.")
        return opened

    def offers(self) -> frozenset[Trait]:
        from pcbench.circuits.circuit import Circuit
        from pcbench.models.density import Density
        from pcbench.proofs.relaxation import latent_parts
        from pcbench.proofs.worst_case import has_worst_case

        model = self.opened().model
        found = {
            Trait.WEIGHTS: True,
            Trait.CLASSES: model.classes > 1,
            Trait.LIKELIHOOD: isinstance(model, Density),
            **dict.fromkeys(CIRCUIT - {Trait.LIKELIHOOD}, isinstance(model, Circuit)),
            Trait.LATENT: bool(latent_parts(model)),
            Trait.TANGENTS: bool(latent_parts(model)) and has_worst_case(model),
            Trait.EXACT_SEARCH: getattr(model, "worst_case_by", "") in ("exact search", "class"),
        }
        return frozenset(trait for trait, present in found.items() if present)

    def classes(self) -> tuple[str, ...]:
        """No code names those of a stored model."""
        from pcbench.models.base import Model

        kinds = (type(own) for own in self.opened().model.modules() if isinstance(own, Model))
        return (*super().classes(), *sorted({f"{k.__module__}.{k.__qualname__}" for k in kinds}))

    def resolve(self, data: Dataset) -> Self:
        model, sha256 = self.opened()
        if fault := _misfit(model, data):
            raise InvalidCellError(f"{self.path} does not fit the dataset: {fault}.")
        return self.model_copy(update={"sha256": sha256})

    def build(self, layout: Any, data: Dataset) -> Model:
        from pcbench.circuits.graphs.circuit import GraphCircuit

        model = deepcopy(self.opened().model)
        if isinstance(model, GraphCircuit) and _takes_raw_rows(model):
            model = model.in_units_of(data.preprocessing)
        model.fitted = True
        return model.train().requires_grad_()

    def learning_rate(self, likelihood_loss: bool) -> float:
        return self.default_lr if Trait.CIRCUIT in self.offers() else NetworkSettings.default_lr

    def baseline(self) -> ModelSettings:
        return EqualSizeMlp.of(self)


def _takes_raw_rows(model: Model) -> bool:
    return model.preprocessing == Preprocessing.identity(model.variables)


def _misfit(model: Model, data: Dataset) -> str | None:
    from pcbench.attacks.closest import levels_of
    from pcbench.circuits.graphs.checks import kind_of
    from pcbench.circuits.graphs.circuit import GraphCircuit

    columns = data.preprocessing
    if model.variables != data.variables:
        return f"it has {model.variables} variables, and the dataset {data.variables} features"
    if model.classes != data.classes or model.class_names not in ((), data.class_names):
        return f"its classes are not the dataset's {data.classes}"
    # A network knows the kinds of a table's columns, but not those of a benchmark's.
    levels = levels_of(model) if hasattr(model, "binary") or model.preprocessing.kinds else ()
    for name, own, level in zip(columns.column_names(), levels, data.levels, strict=False):
        if own != level:
            return f"it takes {name} for {kind_of(own)}, but that is {kind_of(level)}"
    if not (_takes_raw_rows(model) and (data.binary or isinstance(model, GraphCircuit))):
        same = model.preprocessing == columns
        return None if same else "it was trained on other columns, or on rows with another scaling"
    for place, (name, level) in enumerate(zip(columns.column_names(), data.levels, strict=True)):
        if level > 0:
            unseen = any((own.x[:, place] == level).any() for own in (data.valid, data.test))
            if unseen or set(columns.words[place]) != set(map(str, range(level))):
                return f"the categories of {name} must be the numbers 0 to {level - 1}"
    return None
