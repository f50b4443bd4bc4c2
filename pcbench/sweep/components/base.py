"""The five kinds of part that make a cell."""

from __future__ import annotations

from abc import abstractmethod
from enum import Enum
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator

from pcbench.errors import InvalidCellError
from pcbench.evaluation.outcome import Outcome as Outcome
from pcbench.evaluation.outcome import Samples as Samples
from pcbench.results.kinds import AttackKind, ModeKind

if TYPE_CHECKING:
    from torch.optim import Optimizer

    from pcbench.data.dataset import Dataset
    from pcbench.data.files import DataFolders
    from pcbench.evaluation.bench import Bench
    from pcbench.models.base import Model
    from pcbench.training.modes import Mode, Schedule

MAX_PARAMETERS = 500_000_000


class Trait(Enum):
    """Something that one part needs of another: what it is, who provides it, what to do."""

    LABELS = "class labels", "dataset", "Choose a labelled dataset, such as wdbc."
    BINARY = "binary features", "dataset", "Choose a binary dataset, such as binary_digits."
    CONTINUOUS = "continuous features alone", "dataset", "Choose a dataset such as wdbc."
    DISCRETE = "binary features or categories alone", "dataset", "Choose binary_digits, say."
    UNMIXED = "features that are all bits or all numbers", "dataset", "Choose another model."
    CHANGES = "binary features or categories to change", "dataset", "Choose binary_digits, say."
    NUMBERS = "continuous features to move", "dataset", "Choose a dataset such as wdbc."
    IMAGES = "images", "dataset", "Choose an image dataset, such as binary_digits."
    MNIST = "MNIST's images", "dataset", "Choose dataset=mnist, or attack.source=generated."
    COMPLETE = (
        "rows without missing values",
        "dataset",
        "Only circuits marginalise them, and not in attacks on images.",
    )
    COMPLETE_FOR_TRAINING = (
        "training and validation rows without missing values",
        "dataset",
        "Set mode.adversary=greedy.",
    )
    GRADIENTS = (
        "a gradient by the input",
        "model",
        "Keep x attached in its forward (no detach, no_grad or NumPy), or choose attack=hsj in a "
        "mode without PGD.",
    )
    CLASSES = "class outputs", "model", "Choose model=rat."
    LIKELIHOOD = "a likelihood", "model", "Choose a circuit, in a mode other than baseline."
    MARGINALS = "exact marginals", "model", "Choose a circuit, in a mode other than baseline."
    CIRCUIT = "a circuit's structure", "model", "Choose a circuit, such as model=rat."
    PROOF = "a proof", "model", "A network has none. Choose a circuit, such as model=prototypes."
    LATENT = (
        "a circuit with latent variables",
        "model",
        "Choose rat, hclt or prototypes. On bits, mode=robust trains clt, cnet and a PSDD on their "
        "exact worst case.",
    )
    TANGENTS = (
        "a bound on the likelihood of numbers and categories",
        "model",
        "Choose rat or hclt, or attack=greedy.",
    )
    EXACT_SEARCH = "an exact search", "model", "Choose clt or cnet, or set mode.adversary=greedy."
    WEIGHTS = "weights of its own", "model", "Choose model=file model.path=FILE."
    CONVOLUTIONS = "convolutional layers", "model", "Choose model=conv_small."
    LIKELIHOOD_LOSS = "a likelihood objective", "mode", "Set optimizer=adam, or change the mode."

    def __init__(self, description: str, provider: str, advice: str) -> None:
        self.description = description
        self.provider = provider
        self.advice = advice


# What each one provides, and what those with hidden variables above their leaves do.
CIRCUIT = frozenset({Trait.LIKELIHOOD, Trait.MARGINALS, Trait.CIRCUIT, Trait.PROOF})
LATENT_CIRCUIT = CIRCUIT | {Trait.LATENT, Trait.TANGENTS}
# Every provider has these, until a look at the data or the model says otherwise.
ASSUMED = frozenset({Trait.COMPLETE, Trait.COMPLETE_FOR_TRAINING, Trait.GRADIENTS})


T = TypeVar("T")
# A setting that some data has no use for. It is then null, and left out of the record.
IfUsed = Annotated[T | None, Field(exclude_if=lambda value: value is None)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Component(Settings):
    """One option of a config group. Its YAML file names the class in `_target_`."""

    needs: ClassVar[frozenset[Trait]] = frozenset()
    provides: ClassVar[frozenset[Trait]] = frozenset()
    # Whether it keeps to the threat's fixed columns and units, or alters no row. None: who knows.
    under_threat: ClassVar[bool | None] = None

    target: str = Field(alias="_target_")
    name: str = Field(pattern=r"^\w+$")

    def requirements(self) -> frozenset[Trait]:
        """`needs`, and whatever the chosen settings add to them."""
        return self.needs

    def offers(self) -> frozenset[Trait]:
        """`provides`, and whatever the chosen settings add to them."""
        return self.provides

    def advice(self, lacking: Trait) -> str:
        return lacking.advice

    def classes(self) -> tuple[str, ...]:
        """The full names of those whose code does this part's work. The store's keys start here."""
        names = [f"{type(self).__module__}.{type(self).__qualname__}"]
        if not self.target.startswith("pcbench."):  # it may be a plain class, or another's alias
            names.append(self.target)
        parts = (value for _, value in self if isinstance(value, Component))
        return (*dict.fromkeys(names), *(name for part in parts for name in part.classes()))


class DatasetSettings(Component):
    def __hash__(self) -> int:
        return hash(repr(self))  # pydantic's own fails on a dictionary of checksums

    def offers(self) -> frozenset[Trait]:
        implied = {
            Trait.BINARY: {Trait.DISCRETE, Trait.CHANGES, Trait.UNMIXED},
            Trait.CONTINUOUS: {Trait.NUMBERS, Trait.UNMIXED},
        }
        return self.provides.union(*(implied.get(trait, ()) for trait in self.provides))

    @abstractmethod
    def load(self, folders: DataFolders) -> Dataset: ...


def lacking_in(data: Dataset) -> set[Trait]:
    found = {
        Trait.LABELS: data.train.y is not None,
        Trait.BINARY: data.binary,
        Trait.CONTINUOUS: not any(data.levels),
        Trait.DISCRETE: all(data.levels),
        Trait.UNMIXED: not data.mixed,
        Trait.CHANGES: data.exposed(discrete=True),
        Trait.NUMBERS: data.exposed(discrete=False),
        Trait.IMAGES: data.image_shape is not None,
        Trait.COMPLETE: data.complete,
        Trait.COMPLETE_FOR_TRAINING: data.complete_for_training,
    }
    return {trait for trait, present in found.items() if not present}


class ModelSettings(Component):
    default_lr: ClassVar[float]
    generative_lr: ClassVar[float | None] = None  # where a likelihood objective wants another

    def lay_out(self, data: Dataset, seed: int) -> Any:
        """A structure, as JSON values, that is stored and shared by all modes."""

    @abstractmethod
    def build(self, layout: Any, data: Dataset) -> Model:
        """An untrained model, whose weights come from torch's random stream."""

    def requirements(self) -> frozenset[Trait]:
        return self.needs if Trait.MARGINALS in self.offers() else self.needs | {Trait.COMPLETE}

    def lacking(self, data: Dataset) -> set[Trait]:
        """What a trial on this data shows to be absent. Called only if the data suits the model."""
        return set()

    def learning_rate(self, likelihood_loss: bool) -> float:
        return (self.generative_lr if likelihood_loss else None) or self.default_lr

    def baseline(self) -> ModelSettings:
        """The neural network matched to this model."""
        raise InvalidCellError(f"model={self.name} has no matched baseline. Choose model=rat.")

    def resolve(self, data: Dataset) -> Self:
        """Fill in the settings that depend on the data, or raise InvalidCellError."""
        return self


def check_size(weights: int, settings: str) -> None:
    if weights > MAX_PARAMETERS:
        raise InvalidCellError(
            f"This model could have {weights:,} parameters; the limit is {MAX_PARAMETERS:,}. "
            f"Lower {settings}."
        )


class ModeSettings(Component):
    mode_kind: ClassVar = ModeKind()
    trains: ClassVar = True

    @abstractmethod
    def build(self, model: Model, schedule: Schedule) -> Mode: ...

    def subject(self, model: ModelSettings) -> ModelSettings:
        """The model that this mode trains when the config chooses `model`."""
        return model

    def adapt(self, data: Dataset) -> Self:
        """Clear the settings that this data has no use for, so that they tell no models apart."""
        return self

    def resolve(self, model: ModelSettings) -> Self:
        """Fill in the settings that depend on the model."""
        return self


class OptimizerSettings(Component):
    batch_size: PositiveInt

    @field_validator("batch_size", mode="wrap")
    @classmethod
    def _or_null(cls, size: Any, validate: Any) -> Any:
        return 0 if size is None else validate(size)  # 0 until it is `sized`

    def sized(self, rows: int) -> Self:
        size = self.batch_size or min(1000, max(100, rows // 100))
        return self.model_copy(update={"batch_size": size})

    @abstractmethod
    def build(self, model: Model, batches_per_epoch: int) -> Optimizer: ...

    def resolve(self, model: ModelSettings, mode: ModeSettings) -> OptimizerSettings:
        """Fill in the settings that depend on the model and the mode."""
        return self


class AttackSettings(Component):
    attack_kind: ClassVar = AttackKind()

    @abstractmethod
    def run(self, model: Model, data: Dataset, bench: Bench) -> Outcome:
        """Attack the test split."""

    def resolve(self, data: Dataset) -> Self:
        """Fill in the settings that depend on the data, or raise InvalidCellError."""
        return self

    def check(self, model: ModelSettings, data: Dataset) -> None:
        """Raise InvalidCellError for what only this model and this data together rule out."""

    def fetch(self, folders: DataFolders) -> None:
        """Get and check any files that `run` needs, before a model trains in vain."""


class TransferableAttack(AttackSettings):
    """An attack whose points against the generative model are scored by the others too."""

    transfers: bool

    @abstractmethod
    def transfer(self, model: Model, data: Dataset, seed: int, samples: Samples) -> Outcome:
        """Score the samples that `run` saved for the generative model."""
