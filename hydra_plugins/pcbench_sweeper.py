"""Hydra loads sweepers only from this namespace, and imports it into every Hydra app."""

from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser


class CellSweeper(BasicSweeper):
    """Hydra's grid, checked as a whole before the first job starts."""

    def sweep(self, arguments: list[str]) -> Any:
        from pcbench.sweep.grid import run_grid

        assert self.config is not None
        assert self.hydra_context is not None
        assert self.launcher is not None
        loader = self.hydra_context.config_loader
        overrides = OverridesParser.create(loader).parse_overrides(self._parse_config() + arguments)
        (grid,) = self.split_arguments(overrides, max_batch_size=None)
        return [run_grid(grid, self.config, loader, self.launcher)]
