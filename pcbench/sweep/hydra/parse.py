"""Turn Hydra's composed config into typed settings, or into one clear error."""

from importlib import import_module
from inspect import isfunction
from pathlib import Path
from typing import Any, TypeVar

from hydra.utils import to_absolute_path
from omegaconf import DictConfig, OmegaConf, open_dict
from platformdirs import user_cache_path
from pydantic import ConfigDict, NonNegativeFloat, NonNegativeInt, PositiveInt, ValidationError

from pcbench.attacks.norms import Norm
from pcbench.data.files import DataFolders
from pcbench.errors import ConfigError
from pcbench.sweep.cell import Cell
from pcbench.sweep.components.base import Settings
from pcbench.sweep.components.optimizers import TorchOptimizer
from pcbench.sweep.components.own import settings_for
from pcbench.sweep.hydra.groups import PARTS, defaulted
from pcbench.sweep.hydra.unknown_settings import no_such_setting
from pcbench.sweep.request import Wandb
from pcbench.sweep.run import Command
from pcbench.sweep.store import DEFAULT_ROOT, Store

S = TypeVar("S", bound=Settings)

# The keys that all of a group's options accept. An option that has no use for one drops it.
SHARED = {
    "mode": {"h", "lam", "adversary", "eps", "norm", "steps", "weight", "label_smoothing"},
    "attack": {"h", "eps", "norm", "samples", "query", "transfers", "source"},
}
BUDGET = ("h", "eps", "norm")


class _UnknownKeyError(Exception):
    pass


class SharedAxes(Settings):
    h: NonNegativeInt
    eps: NonNegativeFloat
    norm: Norm
    samples: PositiveInt | None


class Scale(Settings):
    """Its other keys are what the experiments' grids are made of, and are checked there."""

    model_config = ConfigDict(extra="allow")

    name: str


class Paths(Settings):
    data: str | None
    cache: str | None
    store: str | None


def parse_command(config: DictConfig) -> Command:
    if "hydra" in config:
        config = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    try:
        return _parse(config)
    except _UnknownKeyError as error:
        (key,) = error.args
        known = config.copy()
        parent, _, last = key.rpartition(".")
        with open_dict(known):
            OmegaConf.select(known, parent).pop(last, None)
        raise no_such_setting(key, [known]) from None


def _parse(config: DictConfig) -> Command:
    values: Any = OmegaConf.to_container(config, resolve=True, throw_on_missing=True)
    axes = {axis: values.pop(axis, None) for axis in SharedAxes.model_fields}
    _validate(SharedAxes, axes)
    _validate(Scale, values.pop("scale", None), "scale")
    paths = _validate(Paths, values.pop("paths", None), "paths")
    wandb = _validate(Wandb, values.pop("wandb", None), "wandb")
    launcher = _component("launcher", values.pop("launcher", None), set(), axes)
    surroundings = {"launcher": launcher} | {
        key: values.pop(key, None) for key in ("dry_run", "report", "select", "select_for_each")
    }
    for group in PARTS:
        has_defaults = group in SHARED and isinstance(values.get(group), dict)
        unset = defaulted(config[group]) if has_defaults else set()
        values[group] = _component(group, values.get(group), unset, axes)
    cache = _absolute(paths.cache or user_cache_path("pcbench"))
    surroundings["folders"] = DataFolders(_absolute(paths.data or cache), cache)
    surroundings["store"] = Store(_absolute(paths.store or DEFAULT_ROOT))
    return _validate(Command, {"cell": _validate(Cell, values), "wandb": wandb, **surroundings})


def _component(group: str, values: Any, unset: set[str], axes: dict[str, Any]) -> Settings:
    """`unset` are the shared keys that still have the values of conf/config.yaml."""
    kind, shared = _target(group, values), SHARED.get(group, set())
    if group == "optimizer" and not issubclass(kind, Settings):
        return _validate(TorchOptimizer, TorchOptimizer.values(kind, values), group)
    if isfunction(kind) or not issubclass(kind, Settings):
        return _validate(*settings_for(group, kind, values, shared, unset, axes), group)
    fields = kind.model_fields
    unused = shared - fields.keys()
    # A user's field that happens to be called `steps` or `weight` keeps its own default.
    unused |= {key for key in unset - unused - {*BUDGET} if not fields[key].is_required()}
    own = {key: value for key, value in values.items() if key not in unused}
    for key, value in own.items():
        if key in fields and isinstance(value, dict) and "_target_" in value:
            own[key] = _component(f"{group}.{key}", value, set(), axes)
    settings: Settings = _validate(kind, own, group)
    return settings


def _target(group: str, values: Any) -> Any:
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
    if not (isinstance(kind, type) or (isfunction(kind) and group.startswith("model"))):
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
            raise _UnknownKeyError(".".join(map(str, [*prefix, *first["loc"]]))) from None
        if first["type"] == "missing":
            raise ConfigError(f"{key} needs a value.") from None
        reason = first["msg"].replace("Input should", "it should")
        raise ConfigError(f"{key}={first['input']} is not valid: {reason}.") from None


def _absolute(path: str | Path) -> Path:
    return Path(to_absolute_path(str(Path(path).expanduser())))
