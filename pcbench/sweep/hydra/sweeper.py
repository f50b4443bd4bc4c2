"""Take a whole grid from Hydra. Every Hydra app imports this, so its own imports come late.

Nothing else may: Hydra reloads `BasicSweeper` when it looks for plugins.
"""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser

from pcbench.errors import ConfigError

Axes = Mapping[str, Any]


class GridSweeper(BasicSweeper):
    """Hydra's grid, checked as a whole before the first job starts.

    An experiment may join several `grids`, each crossed with `params`, and `exclude` points.
    """

    def __init__(
        self, params: Axes | None, grids: Mapping[str, Axes] | None, exclude: Sequence[str] | None
    ) -> None:
        super().__init__(max_batch_size=None)
        self.grids = [{**grid, **(params or {})} for grid in (grids or {"": {}}).values()]
        self.exclude = [set(point.split()) for point in exclude or ()]

    def sweep(self, arguments: list[str]) -> Any:
        from pcbench.sweep.hydra.command_line import command_line
        from pcbench.sweep.hydra.compose import Composer
        from pcbench.sweep.hydra.groups import SURROUNDINGS
        from pcbench.sweep.hydra.jobs import Jobs
        from pcbench.sweep.hydra.launchers import equivalent
        from pcbench.sweep.hydra.overrides import as_written, of_the_sweep
        from pcbench.sweep.run import run_grid

        assert self.config is not None
        assert self.hydra_context is not None
        hydra, loader = self.config.hydra, self.hydra_context.config_loader
        points = []
        for grid in self.grids:
            axes = [f"{key}={values}" for key, values in grid.items()]
            overrides = OverridesParser.create(loader).parse_overrides(axes + arguments)
            points += self.split_arguments(overrides, max_batch_size=None)[0]
        kept = [point for point in points if not any(map(set(point).issuperset, self.exclude))]
        for group in ("experiment", "scale"):  # swept, they would silently lose their grids
            if len({item for point in kept for item in point if item.startswith(f"{group}=")}) > 1:
                raise ConfigError(f"Run one {group} per command.")
        if (launcher := hydra.runtime.choices["hydra/launcher"]) != "basic":
            raise ConfigError(equivalent(launcher, sys.argv[1:]))
        composer = Composer(loader, hydra.job.config_name, as_written(hydra.overrides.hydra))
        jobs = Jobs(self.config, composer, kept)
        if (flags := command_line()).cfg:
            jobs.show(flags.cfg, flags.package, flags.resolve)
            return
        usual = ("experiment=", "scale=", *SURROUNDINGS)
        changes = [
            item for item in of_the_sweep(hydra.overrides.task) if not item.startswith(usual)
        ]
        origin = hydra.runtime.choices.experiment, self.config.scale.name, changes
        run_grid(jobs.commands(), jobs.folder, origin)
