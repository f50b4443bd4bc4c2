"""A job's name is its label, and the settings that tell it from the others with that label."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from pcbench.results.manifest import flat_settings
from pcbench.sweep.plan import PlannedCell
from pcbench.sweep.store import digest


def named(cells: Sequence[PlannedCell]) -> list[PlannedCell]:
    """Each carries its names, so that a task on any node has them for its log and for W&B."""
    alike: dict[tuple[bool, str], dict[str, PlannedCell]] = defaultdict(dict)
    for label, key, planned in (job for cell in cells for job in _jobs(cell)):
        alike[label][key] = planned
    endings = {
        label: _apart({key: _settings(own, label[0]) for key, own in jobs.items()})
        for label, jobs in alike.items()
    }
    return [
        replace(cell, endings={key: endings[label][key] for label, key, _ in _jobs(cell)})
        for cell in cells
    ]


def _jobs(cell: PlannedCell) -> Iterator[tuple[tuple[bool, str], str, PlannedCell]]:
    for own in filter(None, (cell, cell.source)):
        for attacked, key in ((True, own.key), (False, own.model_key)):
            yield (attacked, own.cell.label(attacked)), key, own


def _settings(planned: PlannedCell, attacked: bool) -> dict[str, str]:
    settings: dict[str, Any] = planned.cell.settings()
    if not attacked:
        settings = {k: v for k, v in settings.items() if k == "dataset" or k in planned.keys.model}
    return {
        key.removesuffix(".name"): "null" if value is None else str(value)
        for key, value in flat_settings(settings).items()
    }


def _apart(jobs: dict[str, dict[str, str]]) -> dict[str, str]:
    """A key is left out if those before it already decide its value."""
    endings = dict.fromkeys(jobs, "")
    for key in dict.fromkeys(key for own in jobs.values() for key in own):
        longer = {
            job: endings[job] + (f" {key}={own[key]}" if key in own else "")
            for job, own in jobs.items()
        }
        if len(set(longer.values())) > len(set(endings.values())):
            endings = longer
    uses = Counter(endings.values())  # two classes may go by one name
    return {job: own + f" {digest(job)[:6]}" * (uses[own] > 1) for job, own in endings.items()}
