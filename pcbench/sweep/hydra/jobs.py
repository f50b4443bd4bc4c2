"""Give each point of a grid what Hydra gives a job: `${hydra:…}`, `.hydra/` and `--cfg`.

Composing Hydra's own config for every point would double the time of planning. So all points share
one, which is adapted to a point only when something reads it.
"""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import yaml
from hydra.core.hydra_config import HydraConfig
from hydra.core.utils import setup_globals
from omegaconf import DictConfig, OmegaConf

from pcbench.errors import ConfigError
from pcbench.runtime.atomic import replacing
from pcbench.sweep.hydra.compose import Composer
from pcbench.sweep.hydra.parse import parse_command
from pcbench.sweep.run import Command

_dump = partial(
    yaml.dump,
    Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper),
    sort_keys=False,
    allow_unicode=True,
)


class Jobs:
    def __init__(
        self, master: DictConfig, composer: Composer, points: Sequence[Sequence[str]]
    ) -> None:
        self._master, self._composer, self._points = master, composer, points
        HydraConfig.instance().set_config(master)
        self.folder: str = master.hydra.sweep.dir

    def commands(self) -> list[Command]:
        commands = []
        for number, config in enumerate(self._composer.compose_grid(self._points)):
            with self._resolving(number, config):
                command = parse_command(config)
            commands.append(command.model_copy(update={"save": partial(self._save, number)}))
        return commands

    def show(self, which: str, package: str | None, resolve: bool) -> None:
        """One YAML document for each point, whether it is a valid cell or not."""
        shown = []
        for number, config in enumerate(self._composer.compose_grid(self._points)):
            if which != "job":
                hydra = {"hydra": self._hydra(number, self.folder)}
                config = DictConfig(hydra | dict(config.items_ex(resolve=False)))
            with self._resolving(number, config):
                key = "" if package in (None, "_global_") else str(package)
                whole = OmegaConf.masked_copy(config, "hydra") if which == "hydra" else config
                value = OmegaConf.select(config if key else whole, key, default=self)
                if OmegaConf.is_config(value):
                    value = OmegaConf.to_container(value, resolve=resolve)
            if value is not self:
                title = " ".join(["---", "#", *self._task(number)]).replace("\n", " ")
                shown.append(title + "\n" + _dump(value).removesuffix("...\n"))
        if not shown:
            raise ConfigError(f"No point of this grid has the package {package}.")
        print(end="".join(shown))

    def _save(self, number: int, folder: Path, again: bool) -> None:
        """Unless `again`, files that are there stay."""
        if (name := self._master.hydra.output_subdir) is None:
            return
        if (folder / name / "overrides.yaml").exists() and not again:
            return
        files = {
            "config": OmegaConf.to_container(self._composer.compose(self._points[number])),
            "hydra": {"hydra": self._hydra(number, folder)},
            "overrides": self._task(number),
        }
        (folder / name).mkdir(parents=True, exist_ok=True)
        for stem, content in files.items():
            with replacing(folder / name / f"{stem}.yaml") as file:
                file.write(_dump(content).encode())

    @contextmanager
    def _resolving(self, number: int, config: DictConfig) -> Iterator[None]:
        """A cell's folder is named after its settings, so to those `output_dir` is the sweep's."""

        def look_up(path: str) -> Any:
            for key, value in self._own(number, self.folder).items():
                OmegaConf.update(self._shared.hydra, key, value, merge=False, force_add=True)
            return OmegaConf.select(self._shared.hydra, path)

        OmegaConf.copy_cache(self._master, config)  # ${now:…} is that of the sweep's folder
        OmegaConf.register_new_resolver("hydra", look_up, replace=True)
        try:
            yield
        finally:
            setup_globals()

    def _task(self, number: int) -> list[str]:
        """Without the settings that only other points of the grid have."""
        return self._composer.applied(self._points[number])

    def _own(self, number: int, folder: str | Path) -> dict[str, Any]:
        """Where its part of Hydra's config differs from the sweep's."""
        task, naming = self._task(number), self._plain["job"]["config"]["override_dirname"]
        keys = {own: own.lstrip("+~").partition("=")[0] for own in task if "${hydra:" not in own}
        named = sorted(own for own, key in keys.items() if key not in naming["exclude_keys"])
        choices = self._composer.choices(self._points[number])
        hydras = {k: v for k, v in self._plain["runtime"]["choices"].items() if "hydra/" in k}
        return {
            "job.num": number,
            "job.id": str(number),
            "job.override_dirname": naming["item_sep"].join(named).replace("=", naming["kv_sep"]),
            "overrides.task": task,
            "runtime.choices": choices | hydras,
            "runtime.output_dir": str(Path(folder).expanduser().absolute()),
            "sweep.dir": self.folder,
        }

    def _hydra(self, number: int, folder: str | Path) -> dict[str, Any]:
        hydra = dict(self._plain)
        for key, value in self._own(number, folder).items():
            parent, last = key.split(".")
            hydra[parent] = hydra[parent] | {last: value}
        return hydra

    @cached_property
    def _plain(self) -> dict[str, Any]:
        hydra: Any = OmegaConf.to_container(self._master.hydra, enum_to_str=True)
        del hydra["run"], hydra["help"], hydra["hydra_help"]  # a grid has no use for them
        return dict(hydra)

    @cached_property
    def _shared(self) -> DictConfig:
        shared = copy.deepcopy(self._master)
        OmegaConf.set_readonly(shared.hydra, False)
        return shared
