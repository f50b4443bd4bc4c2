"""Hydra loads sweepers only from this namespace, and imports it into every Hydra app."""

from collections.abc import Mapping, Sequence
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.override_parser.overrides_parser import OverridesParser

Axes = Mapping[str, Any]


class CellSweeper(BasicSweeper):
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
        from pcbench.sweep.grid import run_grid

        assert self.config is not None
        assert self.hydra_context is not None
        loader = self.hydra_context.config_loader
        points = []
        for grid in self.grids:
            axes = [f"{key}={values}" for key, values in grid.items()]
            overrides = OverridesParser.create(loader).parse_overrides(axes + arguments)
            points += self.split_arguments(overrides, max_batch_size=None)[0]
        kept = [point for point in points if not any(map(set(point).issuperset, self.exclude))]
        run_grid(kept, self.config, loader)
