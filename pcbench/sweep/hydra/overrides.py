"""Apply `key=value` to a config. In a grid, a part's setting goes to the options that have it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra.core.override_parser.types import Override
from hydra.errors import ConfigCompositionException
from hydra.types import RunMode
from omegaconf import DictConfig, ListConfig, OmegaConf
from omegaconf.errors import ConfigAttributeError, ConfigKeyError

from pcbench.sweep.hydra.groups import PARTS, absent_subgroup
from pcbench.sweep.hydra.unknown_settings import no_such_setting, unlisted

_apply = ConfigLoaderImpl._apply_overrides_to_config
_load = ConfigLoaderImpl.load_configuration


def apply_overrides(overrides: Sequence[Override], config: DictConfig, in_grid: bool) -> list[str]:
    """Returns the keys that this point of a grid lacks, and another may have."""
    lacking = []
    for override in overrides:
        try:
            _apply([override], config)
        except ConfigCompositionException as error:
            if not isinstance(error.__cause__, ConfigAttributeError | ConfigKeyError):
                raise
            key = override.key_or_group
            if key in unlisted(config):
                OmegaConf.update(config, key, override.value(), force_add=True)
                continue
            if not (in_grid and key.partition(".")[0] in PARTS):
                raise no_such_setting(key, [config]) from None
            lacking.append(key)
    return lacking


def as_written(overrides: ListConfig) -> list[str]:
    written: Any = OmegaConf.to_container(overrides)
    return list(written)


def of_the_sweep(task: ListConfig) -> list[str]:
    """The command's overrides, resolved. `${hydra:…}` stays, as it may differ among the points."""
    return [own if "${hydra:" in own else task[place] for place, own in enumerate(as_written(task))]


@contextmanager
def our_overrides() -> Iterator[None]:
    """Before Hydra hands a grid to its sweeper, it applies each single value to the *default*
    options, and fails if those lack the key. It has no hook for that."""

    def load(self: Any, config_name: Any, overrides: Any, run_mode: RunMode, **others: Any) -> Any:
        apply = partial(apply_overrides, in_grid=run_mode == RunMode.MULTIRUN)
        with swapped(ConfigLoaderImpl, "_apply_overrides_to_config", apply):
            try:
                return _load(self, config_name, overrides, run_mode, **others)
            except ConfigCompositionException as error:
                if not (run_mode == RunMode.MULTIRUN and (group := absent_subgroup(error))):
                    raise
            kept = [item for item in overrides if not item.startswith(f"{group}=")]
            config = _load(self, config_name, kept, run_mode, **others)
            hydras = as_written(config.hydra.overrides.hydra)
            config.hydra.overrides.task = [item for item in overrides if item not in hydras]
            return config

    with swapped(ConfigLoaderImpl, "load_configuration", load):
        yield


@contextmanager
def swapped(owner: type, method: str, ours: object) -> Iterator[None]:
    hydras = vars(owner)[method]
    setattr(owner, method, ours)
    try:
        yield
    finally:
        setattr(owner, method, hydras)
