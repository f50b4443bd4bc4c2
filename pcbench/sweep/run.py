"""Run a grid or a single cell: plan it, say what will happen, and account for every cell."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pcbench.errors import ConfigError, PcbenchError
from pcbench.report.studies.outputs import OUTPUTS
from pcbench.results.manifest import Manifest, flat_settings
from pcbench.results.record import timestamp
from pcbench.sweep.backlog import Backlog
from pcbench.sweep.driver import Driver
from pcbench.sweep.launchers.base import Launcher
from pcbench.sweep.names import named
from pcbench.sweep.plan import Plan, plan
from pcbench.sweep.recording import Failure
from pcbench.sweep.request import Request
from pcbench.sweep.store import Store, digest, key
from pcbench.sweep.terminal import without_repeats
from pcbench.sweep.validation import with_validation

Origin = tuple[str | None, str, list[str]]  # a manifest's experiment, scale and overrides

log = logging.getLogger(__name__)


class Command(Request):
    launcher: Launcher
    dry_run: bool
    report: bool
    # Puts its config into its folder; told whether the cell ran, or came from the store.
    save: Callable[[Path, bool], None] | None = None


@without_repeats()
def run_grid(grid: Sequence[Command], shown: str, origin: Origin) -> None:
    """`shown` is the sweep's folder, as the user named it."""
    first, folder = grid[0], Path(shown).expanduser().absolute()
    if any((own.launcher, own.dry_run) != (first.launcher, first.dry_run) for own in grid):
        raise ConfigError("The launcher's settings and dry_run take one value per command.")
    if any(own.selection != first.selection for own in grid):
        raise ConfigError("select and select_for_each take one value per command.")
    # An experiment's folder is named after its scale alone.
    group = f"{folder.parent.name}-{folder.name}" if folder.name == origin[1] else folder.name
    planned = plan(grid, folder, group, lambda cell: folder / cell.folder_name())
    planned = replace(planned, cells=named(planned.cells))
    planned = with_validation(planned, is_study=origin[0] in OUTPUTS)
    if first.dry_run:
        _announce(planned, Backlog.of(planned.cells), dry_run=True)
        return
    failures = _carry_out(planned, first, folder, origin)
    if first.report:
        _report(Path(shown).expanduser())
    cells = _count(len(planned.cells), "cell")
    if failures:
        by_message = defaultdict(list)
        for cell_folder, failure in failures.items():
            by_message[failure.message].append(f"  {cell_folder and cell_folder.name}")
        lines = [f"{len(failures)} of {cells} failed. Their records are in {shown}."]
        lines += [line for message, names in by_message.items() for line in (message, *names)]
        raise PcbenchError("\n".join([*lines, "The same command tries them again."]))
    if not first.report:
        log.info("Finished %s. To compare them: pcbench-report %s", cells, shown)


@without_repeats()
def run_single(command: Command, folder: Path) -> None:
    planned = with_validation(plan([command], folder, "single", lambda cell: folder))
    if command.dry_run:
        _announce(planned, Backlog.of(planned.cells), dry_run=True)
    elif failure := _carry_out(planned, command, folder, None).get(folder):
        raise PcbenchError(failure.message)
    else:
        log.info("The record is in %s", os.path.relpath(folder))
        if command.report:
            _report(folder)


def _carry_out(
    planned: Plan, command: Command, folder: Path, origin: Origin | None
) -> dict[Path | None, Failure]:
    """A single cell has no origin."""
    launcher = command.launcher
    launcher.prepare(folder)
    claims = _claim(planned, folder)
    backlog = Backlog.of(planned.cells)
    if origin:
        _announce(planned, backlog, dry_run=False)
    launcher.check(backlog.stages())
    if origin:
        cells = {own.folder.name: own.cell for own in planned.cells if own.folder}
        settings = {name: own.axes() | flat_settings(own.settings()) for name, own in cells.items()}
        kinds = {name: own.kinds() for name, own in cells.items()}
        Manifest(*origin, timestamp(), settings, kinds, planned.selection).write(folder)
    driver = Driver(planned.cells, launcher, folder, partial(_save, planned))
    driver.headlines.warns = not command.report  # the report has them
    driver.run(backlog)
    if backlog.finished and not origin:
        log.info("From the store:%s", driver.headlines.of(folder))
    if repeats := driver.headlines.repeats:
        log.info(
            "Warnings like those above are in the records of %s.", _count(repeats, "more cell")
        )
    for claim in claims if not driver.failures else ():  # the records now point to everything
        claim.unlink(missing_ok=True)
    return driver.failures


def _save(planned: Plan, folder: Path, computed: bool) -> None:
    command = planned.requests.get(folder)
    if isinstance(command, Command) and command.save:
        command.save(folder, computed)


def _claim(planned: Plan, folder: Path) -> list[Path]:
    """A rerun of the same cells replaces its claim, also after the code has changed."""
    name = digest([str(folder), *(own.cell.folder_name() for own in planned.cells)])[:32]
    models: dict[Store, set[str]] = defaultdict(set)
    for own in planned.cells:
        models[own.store] |= {key(cell.keys.model) for cell in (own, own.source) if cell}
    return [store.claim(name, folder, sorted(keys)) for store, keys in models.items()]


def _report(folder: Path) -> None:
    from pcbench.report.cli import report  # SciPy is slow to import

    report(folder)


def _announce(planned: Plan, backlog: Backlog, dry_run: bool) -> None:
    if planned.dropped:
        skipped = _count(planned.dropped.total(), "cell")
        log.info("Skipping %s whose parts do not fit together:", skipped)
    for reason, count in planned.dropped.items():
        log.info("%5d  %s", count, reason)
    if planned.merged:
        merged = _count(planned.merged, "cell")
        log.info("Merged %s into others that differ only on an unused axis.", merged)
    cells, finished = len(planned.cells), len(backlog.finished)
    log.info(
        "Plan: %s, %d finished and %d to run%s; %s to train, and %d in the store.",
        _count(cells, "cell"),
        finished,
        cells - finished,
        f" ({len(backlog.elsewhere)} wait for another sweep)" if backlog.elsewhere else "",
        _count(len(backlog.trainings), "model"),
        sum(model is not None for model in backlog.models.values()),
    )
    if dry_run:
        done = {own.folder for own, *_ in backlog.finished}
        lines = [task.label() for task in backlog.trainings.values()]
        lines += [f"{'done ' if o.folder in done else 'run  '} {o.name()}" for o in planned.cells]
        log.info("  %s", "\n  ".join(lines))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
