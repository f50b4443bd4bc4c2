"""Run a grid through a Hydra launcher, and account for every cell at the end."""

import logging
from collections import defaultdict
from collections.abc import Sequence

from hydra.core.config_loader import ConfigLoader
from hydra.core.utils import JobReturn, JobStatus
from hydra.plugins.launcher import Launcher
from omegaconf import DictConfig

from pcbench.errors import ConfigError, PcbenchError
from pcbench.sweep.config import parse_job
from pcbench.sweep.job import describe
from pcbench.sweep.plan import plan

log = logging.getLogger(__name__)


def run_grid(
    grid: Sequence[Sequence[str]], config: DictConfig, loader: ConfigLoader, launcher: Launcher
) -> Sequence[JobReturn]:
    """`grid` holds the overrides of each point."""
    experiments = {item for point in grid for item in point if item.startswith("experiment=")}
    if len(experiments) > 1:  # Hydra would silently ignore their grids
        raise ConfigError("Run one experiment per command.")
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

    returns = launcher.launch([grid[position] for position in planned.kept], initial_job_idx=0)

    failures = defaultdict(list)
    for position, returned in zip(planned.kept, returns, strict=True):
        if returned.status != JobStatus.COMPLETED:
            failures[describe(returned._return_value)].append(jobs[position].cell.folder_name())
    if failures:
        failed = sum(map(len, failures.values()))
        lines = [f"{failed} of {_cells(len(returns))} failed. Their records are in {folder}."]
        for message, names in failures.items():
            lines += [message, *(f"  {name}" for name in names)]
        raise PcbenchError("\n".join(lines))
    log.info("Finished %s. To compare them: pcbench-report %s", _cells(len(returns)), folder)
    return returns


def _cells(count: int) -> str:
    return f"{count} cell{'s' * (count != 1)}"
