"""Turn Hydra's composed config into typed settings, or into one clear error."""

from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, TypeVar

from omegaconf import DictConfig, OmegaConf
from platformdirs import user_cache_path
from pydantic import ConfigDict, NonNegativeFloat, NonNegativeInt, ValidationError

from pcbench.data.files import DataFolders
from pcbench.errors import ConfigError
from pcbench.norms import Norm
from pcbench.sweep.cell import Cell
from pcbench.sweep.components.base import Settings
from pcbench.sweep.components.own import settings_for
from pcbench.sweep.launchers.base import Launcher

S = TypeVar("S", bound=Settings)

# The config groups, with the keys that all of a group's options accept, so that one override can
# serve a whole grid. An option that has no use for such a key drops it.
GROUPS = {
    "dataset": set(),
    "model": set(),
    "mode": {"h", "lam", "adversary", "eps", "norm", "steps", "weight", "label_smoothing"},
    "attack": {"h", "eps", "norm", "samples", "query", "transfers", "source"},
    "optimizer": set(),
}


class SharedAxes(Settings):
    h: NonNegativeInt
    eps: NonNegativeFloat
    norm: Norm


class Scale(Settings):
    """Its other keys are what the experiments' grids are made of, and are checked there."""

    model_config = ConfigDict(extra="allow")

    name: str


class Paths(Settings):
    data: str | None
    cache: str | None
    store: str | None

    def data_folders(self) -> DataFolders:
        cache = _absolute(self.cache or user_cache_path("pcbench"))
        return DataFolders(data=_absolute(self.data or cache), cache=cache)

    def store_folder(self) -> Path:
        return _absolute(self.store or "multirun/store")


class Wandb(Settings):
    mode: Literal["online", "offline", "disabled"]
    project: str
    entity: str | None
    upload_examples: bool
    upload_weights: bool


class Job(Settings):
    """A cell, and the surroundings that have no bearing on its result."""

    cell: Cell
    paths: Paths
    wandb: Wandb
    launcher: Launcher
    dry_run: bool
    report: bool


def parse_job(config: DictConfig) -> Job:
    if "hydra" in config:
        config = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    _validate(SharedAxes, {axis: values.pop(axis, None) for axis in SharedAxes.model_fields})
    _validate(Scale, values.pop("scale", None), "scale")
    paths = _validate(Paths, values.pop("paths", None), "paths")
    wandb = _validate(Wandb, values.pop("wandb", None), "wandb")
    launcher = _component("launcher", values.pop("launcher", None), set())
    surroundings = {"launcher": launcher} | {
        key: values.pop(key, None) for key in ("dry_run", "report")
    }
    for group, shared in GROUPS.items():
        values[group] = _component(group, values.get(group), shared)
    return _validate(
        Job, {"cell": _validate(Cell, values), "paths": paths, "wandb": wandb, **surroundings}
    )


def suggestion(word: str, known: list[str]) -> str:
    close = get_close_matches(word, known, n=1)
    return f" Did you mean {close[0]}?" if close else ""


def _component(group: str, values: Any, shared: set[str]) -> Settings:
    kind = _target(group, values)
    if not issubclass(kind, Settings):
        kind = settings_for(group, kind)
    unused = shared - kind.model_fields.keys()
    own = {key: value for key, value in values.items() if key not in unused}
    for key, value in own.items():
        if key in kind.model_fields and isinstance(value, dict) and "_target_" in value:
            own[key] = _component(f"{group}.{key}", value, set())
    return _validate(kind, own, group)


def _target(group: str, values: Any) -> type[Any]:
    if not (isinstance(values, dict) and "." in str(values.get("_target_"))):
        raise ConfigError(f"{group} names no class. Choose {group}=NAME.")
    module, _, name = values["_target_"].rpartition(".")
    try:
        kind = getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(
            f"{group}._target_={module}.{name} cannot be imported: {error}. "
            "Your own Python files belong in the folder that --config-dir names."
        ) from error
    if not isinstance(kind, type):
        raise ConfigError(f"{group}._target_={module}.{name} is not a class.")
    return kind


def _validate(kind: type[S], values: Any, *prefix: str) -> S:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        # Pydantic adds the member of a union, such as `literal[1]`, to the location.
        parts = [*prefix, *(str(part) for part in first["loc"] if str(part).isidentifier())]
        key = ".".join(parts)
        if first["type"] == "extra_forbidden":
            known = [".".join([*prefix, field]) for field in kind.model_fields]
            raise ConfigError(f"There is no setting {key}.{suggestion(key, known)}") from None
        if first["type"] == "missing":
            raise ConfigError(f"{key} needs a value.") from None
        reason = first["msg"].replace("Input should", "it should")
        raise ConfigError(f"{key}={first['input']} is not valid: {reason}.") from None


def _absolute(path: str | Path) -> Path:
    from hydra.utils import to_absolute_path

    return Path(to_absolute_path(str(Path(path).expanduser())))
