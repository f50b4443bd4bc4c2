"""Run a grid through a Hydra launcher, and account for every cell at the end."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from hydra.core.config_loader import ConfigLoader
from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig

from pcbench.errors import ConfigError, PcbenchError
from pcbench.manifest import Manifest, flat_settings
from pcbench.record import timestamp
from pcbench.sweep.cell import Cell
from pcbench.sweep.config import parse_job
from pcbench.sweep.job import describe
from pcbench.sweep.plan import plan

log = logging.getLogger(__name__)


def run_grid(
    grid: Sequence[Sequence[str]], config: DictConfig, loader: ConfigLoader, launcher: Launcher
) -> Sequence[JobReturn]:
    """`grid` holds the overrides of each point."""
    for group in ("experiment", "scale"):  # swept, they would silently lose their grids
        if len({item for point in grid for item in point if item.startswith(f"{group}=")}) > 1:
            raise ConfigError(f"Run one {group} per command.")
    folder = config.hydra.sweep.dir  # resolved first, so that every job inherits the same one
    jobs = [parse_job(loader.load_sweep_config(config, list(point))) for point in grid]
    planned = plan(jobs)
    if planned.dropped:
        log.info("Skipping %s whose parts do not fit together:", _cells(planned.dropped.total()))
    for reason, count in planned.dropped.items():
        log.info("%5d  %s", count, reason)
    if planned.merged:
        log.info(
            "Merged %s into others that differ only on an unused axis.", _cells(planned.merged)
        )

    cells = [jobs[position].cell for position in planned.kept]
    _manifest(config, cells).write(Path(folder))
    returns = launcher.launch([grid[position] for position in planned.kept], initial_job_idx=0)

    failures = defaultdict(list)
    for cell, returned in zip(cells, returns, strict=True):
        if returned.status != JobStatus.COMPLETED:
            failures[describe(returned._return_value)].append(cell.folder_name())
    if failures:
        failed = sum(map(len, failures.values()))
        lines = [f"{failed} of {_cells(len(returns))} failed. Their records are in {folder}."]
        for message, names in failures.items():
            lines += [message, *(f"  {name}" for name in names)]
        raise PcbenchError("\n".join(lines))
    log.info("Finished %s. To compare them: pcbench-report %s", _cells(len(returns)), folder)
    return returns


def _manifest(config: DictConfig, cells: Sequence[Cell]) -> Manifest:
    surroundings = ("experiment=", "scale=", "launcher=", "paths.", "wandb.")
    return Manifest(
        experiment=config.hydra.runtime.choices.experiment,
        scale=config.scale.name,
        overrides=[
            item for item in config.hydra.overrides.task if not item.startswith(surroundings)
        ],
        started=timestamp(),
        cells={cell.folder_name(): cell.axes() | flat_settings(cell.settings()) for cell in cells},
    )


def _cells(count: int) -> str:
    return f"{count} cell{'s' * (count != 1)}"
