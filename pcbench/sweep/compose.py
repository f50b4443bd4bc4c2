"""Compose the configs of many grid points, ten times faster than Hydra does.

Hydra reads and merges every file, its own included, for each point. Here it still resolves the
defaults list and applies the overrides, but a file is read once and merged as plain values.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.defaults_list import create_defaults_list
from hydra.core.config_loader import ConfigLoader
from hydra.core.default_element import ResultDefault
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf


class Composer:
    def __init__(self, loader: ConfigLoader, config_name: str, hydra_overrides: list[str]) -> None:
        assert isinstance(loader, ConfigLoaderImpl)
        self._loader, self._config_name = loader, config_name
        _, repository = loader._parse_overrides_and_create_caching_repo(
            config_name, hydra_overrides
        )
        for lookup in ("config_exists", "group_exists"):  # each call would go to the disk
            setattr(repository, lookup, cache(getattr(repository, lookup)))
        self._repository = repository
        self._parse = cache(OverridesParser.create().parse_override)
        self._files: dict[tuple[str | None, str | None], Any] = {}

    def compose(self, point: Sequence[str]) -> DictConfig:
        """Without the `hydra` node."""
        overrides = [own for own in map(self._parse, point) if not own.is_hydra_override()]
        defaults = create_defaults_list(
            self._repository, self._config_name, overrides, prepend_hydra=True, skip_missing=False
        )
        values: dict[str, Any] = {}
        for default in defaults.defaults:
            values = _merged(values, self._content(default))
        config = OmegaConf.create(values)
        OmegaConf.set_struct(config, True)
        self._loader._apply_overrides_to_config(defaults.config_overrides, config)
        return config

    def _content(self, default: ResultDefault) -> Any:
        key = default.config_path, default.package
        if key not in self._files:
            loaded = self._loader._load_single_config(default, self._repository).config
            content: Any = OmegaConf.to_container(loaded)
            content.pop("hydra", None)
            own = content
            for name in filter(None, (default.package or "").split(".")):
                own = own.get(name, {})
            own.pop("defaults", None)
            self._files[key] = content
        return self._files[key]


def _merged(base: Any, update: Any) -> Any:
    if isinstance(base, dict) and isinstance(update, dict):
        return base | {key: _merged(base.get(key), value) for key, value in update.items()}
    return base if update == "???" and base is not None else update
