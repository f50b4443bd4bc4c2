"""Decide, before anything is launched, which points of a grid will run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pcbench.data.dataset import Dataset
from pcbench.errors import InvalidCellError
from pcbench.sweep.config import Job


@dataclass(frozen=True)
class Plan:
    kept: list[int]  # positions in the grid
    dropped: Counter[str]  # by reason
    merged: int  # points that differ from a kept one only on an axis that they ignore


def plan(grid: Sequence[Job]) -> Plan:
    """Loads each dataset once, so a missing or damaged file stops the sweep before it starts."""
    datasets: dict[str, Dataset] = {}
    kept: dict[str, int] = {}
    dropped: Counter[str] = Counter()
    for position, job in enumerate(grid):
        source = repr((job.cell.dataset, job.paths))
        try:
            job.cell.check()
            if source not in datasets:
                datasets[source] = job.cell.dataset.load(job.paths.data_folders())
            kept.setdefault(job.cell.resolve(datasets[source]).folder_name(), position)
        except InvalidCellError as error:
            dropped[str(error)] += 1
    for job in {
        repr((grid[p].cell.attack, grid[p].paths)): grid[p] for p in kept.values()
    }.values():
        job.cell.attack.fetch(job.paths.data_folders())
    if not kept:
        raise InvalidCellError("\n".join(["No cell of this grid is valid.", *dropped]))
    return Plan(list(kept.values()), dropped, len(grid) - len(kept) - dropped.total())
