"""The five kinds of part that make a cell."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt

if TYPE_CHECKING:
    from numpy.typing import NDArray
    from torch.optim import Optimizer

    from pcbench.data.dataset import Dataset
    from pcbench.data.files import DataFolders
    from pcbench.model import Model
    from pcbench.training.modes import Mode, Schedule


class Trait(Enum):
    """Something that one part needs of another: what it is, who provides it, what to do."""

    LABELS = "class labels", "dataset", "Choose a labelled dataset, such as wdbc."
    BINARY = "binary features", "dataset", "Choose a binary dataset, such as binary_digits."
    CONTINUOUS = "continuous features", "dataset", "Choose a continuous dataset, such as wdbc."
    LIKELIHOOD = "a likelihood", "model", "Choose a circuit, in a mode other than baseline."
    LIKELIHOOD_LOSS = "a likelihood objective", "mode", "Set optimizer=adam, or change the mode."

    def __init__(self, description: str, provider: str, advice: str) -> None:
        self.description = description
        self.provider = provider
        self.advice = advice


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Component(Settings):
    """One option of a config group. Its YAML file names the class in `_target_`."""

    needs: ClassVar[frozenset[Trait]] = frozenset()
    provides: ClassVar[frozenset[Trait]] = frozenset()

    target: str = Field(alias="_target_")
    name: str = Field(pattern=r"^\w+$")


class DatasetSettings(Component):
    @abstractmethod
    def load(self, folders: DataFolders) -> Dataset: ...


class ModelSettings(Component):
    default_lr: ClassVar[float]

    @abstractmethod
    def build(self, data: Dataset, seed: int) -> Model:
        """An untrained model. `seed` fixes its structure; torch's own stream, its weights."""

    @abstractmethod
    def baseline(self) -> ModelSettings:
        """The neural network matched to this model."""

    def resolve(self, data: Dataset) -> Self:
        """Fill in the settings that depend on the data, or raise InvalidCellError."""
        return self


class ModeSettings(Component):
    @abstractmethod
    def build(self, model: Model, schedule: Schedule) -> Mode: ...

    def subject(self, model: ModelSettings) -> ModelSettings:
        """The model that this mode trains when the config chooses `model`."""
        return model


class OptimizerSettings(Component):
    batch_size: PositiveInt

    @abstractmethod
    def build(self, model: Model, batches_per_epoch: int) -> Optimizer: ...

    def resolve(self, model: ModelSettings) -> Self:
        """Fill in the settings that depend on the model."""
        return self


@dataclass(frozen=True)
class Outcome:
    metrics: dict[str, float] = field(default_factory=dict)
    samples: dict[str, NDArray[Any]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


class AttackSettings(Component):
    # Whether to also score the points found against the generative model (`transfer/ll`).
    transfers: ClassVar[bool] = False

    @abstractmethod
    def run(self, model: Model, data: Dataset, seed: int) -> Outcome:
        """Attack the test split."""
