"""Compose the configs of many grid points, several times faster than Hydra does.

Hydra reads and merges every file, its own included, for each point. Here it still resolves the
defaults list and applies the overrides, but a file is read once and merged as plain values.
"""

import copy
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from typing import Any

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.defaults_list import Overrides, create_defaults_list
from hydra._internal.utils import create_config_search_path
from hydra.core.config_loader import ConfigLoader
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.default_element import ResultDefault
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import ConfigCompositionException
from hydra.plugins.config_source import ConfigResult
from hydra.version import VersionBase
from omegaconf import DictConfig, OmegaConf

from pcbench.runtime import plugins
from pcbench.sweep.hydra.groups import CONFIG_FOLDER, absent_subgroup
from pcbench.sweep.hydra.overrides import apply_overrides
from pcbench.sweep.hydra.unknown_settings import no_such_setting


@dataclass
class _Chosen:
    """The merged files of some choices among the config groups."""

    content: dict[str, Any]
    options: dict[str, str | None]
    uses: int = 0

    def config(self) -> DictConfig:
        """Copying is quicker than creating, but takes something to copy."""
        self.uses += 1
        return self._created() if self.uses == 1 else copy.deepcopy(self._template)

    @cached_property
    def _template(self) -> DictConfig:
        return self._created()

    def _created(self) -> DictConfig:
        config = OmegaConf.create(self.content)
        OmegaConf.set_struct(config, True)
        return config


class Composer:
    def __init__(self, loader: ConfigLoader, config_name: str, hydra_overrides: list[str]) -> None:
        assert isinstance(loader, ConfigLoaderImpl)
        self._loader, self._config_name = loader, config_name
        _, repository = loader._parse_overrides_and_create_caching_repo(
            config_name, hydra_overrides
        )
        for lookup in ("config_exists", "group_exists"):  # each call would go to the disk
            setattr(repository, lookup, cache(getattr(repository, lookup)))
        self._repository, self._load = repository, repository.load_config
        repository.load_config = self._without_hydras_groups  # type: ignore[method-assign]
        self._parse = cache(OverridesParser.create().parse_override)
        self._files: dict[tuple[str | None, str | None], Any] = {}
        self._choices: dict[tuple[str | None, ...], _Chosen] = {}
        self._lacking: dict[tuple[str, ...], list[str]] = {}

    def compose_grid(self, grid: Sequence[Sequence[str]]) -> list[DictConfig]:
        """A key applies to the points whose options have it, and must apply to at least one."""
        configs = []
        applied: set[str] = set()
        skipped: dict[str, list[DictConfig]] = defaultdict(list)
        for point in grid:
            config, lacking = self._compose(point, in_grid=True)
            configs.append(config)
            applied |= {self._parse(item).key_or_group for item in point} - {*lacking}
            for key in lacking:
                skipped[key].append(config)
        for key in (key for key in skipped if key not in applied):
            raise no_such_setting(key, skipped[key])
        return configs

    def compose(self, point: Sequence[str]) -> DictConfig:
        """A point of a grid that has been composed as a whole."""
        return self._compose(point, in_grid=True)[0]

    def applied(self, point: Sequence[str]) -> list[str]:
        """The overrides that give this point of a composed grid when it is run alone."""
        lacking = self._lacking[tuple(point)]
        return [item for item in point if self._parse(item).key_or_group not in lacking]

    def choices(self, point: Sequence[str]) -> dict[str, str | None]:
        """Its option in each config group."""
        return self._select(point, in_grid=True)[0].options

    def _compose(self, point: Sequence[str], in_grid: bool) -> tuple[DictConfig, list[str]]:
        chosen, values, lacking = self._select(point, in_grid)
        config = chosen.config()
        lacking += apply_overrides(values, config, in_grid)
        self._lacking[tuple(point)] = lacking
        return config, lacking

    def _select(
        self, point: Sequence[str], in_grid: bool
    ) -> tuple[_Chosen, list[Override], list[str]]:
        """Also the overrides that set values, and any group that the point lacks."""
        overrides = [own for own in map(self._parse, point) if not own.is_hydra_override()]
        values = Overrides(self._repository, overrides).config_overrides
        choices = [o for o in overrides if o not in values]
        try:
            return self._chosen(choices), values, []
        except ConfigCompositionException as error:
            if not (in_grid and (group := absent_subgroup(error))):
                raise
        return self._chosen([own for own in choices if own.key_or_group != group]), values, [group]

    def _chosen(self, choices: list[Override]) -> _Chosen:
        key = tuple(choice.input_line for choice in choices)
        if key not in self._choices:
            found = create_defaults_list(
                self._repository,
                self._config_name,
                choices,
                prepend_hydra=False,
                skip_missing=False,
            )
            content = reduce(_merged, map(self._content, found.defaults))
            self._choices[key] = _Chosen(content, dict(found.overrides.known_choices))
        return self._choices[key]

    def _without_hydras_groups(self, config_path: str) -> ConfigResult | None:
        loaded = self._load(config_path)
        if loaded and loaded.defaults_list:
            loaded.defaults_list = [
                default
                for default in loaded.defaults_list
                if not getattr(default, "group", "").lstrip("/").startswith("hydra/")
            ]
        return loaded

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


def compose_point(point: Sequence[str]) -> DictConfig:
    """Outside any command, and without touching a Hydra app that may be running."""
    search_path = create_config_search_path(str(CONFIG_FOLDER))
    if own := plugins.folder():
        search_path.prepend("command-line", f"file://{own}", SearchPathQuery(provider="schema"))
    base = VersionBase.instance()
    before = base.version_base
    try:
        version.setbase("1.3")
        return Composer(ConfigLoaderImpl(search_path), "config", [])._compose(point, False)[0]
    finally:
        base.version_base = before


def _merged(base: Any, update: Any) -> Any:
    if isinstance(base, dict) and isinstance(update, dict):
        return base | {key: _merged(base.get(key), value) for key, value in update.items()}
    return base if update == "???" and base is not None else update
