"""Run a grid or a single cell: plan it, say what will happen, and account for every cell."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from hydra.core.config_loader import ConfigLoader
from omegaconf import DictConfig

from pcbench.errors import ConfigError, PcbenchError
from pcbench.manifest import Manifest, flat_settings
from pcbench.record import timestamp
from pcbench.sweep.compose import Composer
from pcbench.sweep.config import Job, parse_job
from pcbench.sweep.driver import Driver, headline
from pcbench.sweep.plan import Plan, plan
from pcbench.sweep.survey import Survey

# Overrides that change no result.
SURROUNDINGS = ("launcher", "dry_run=", "report=", "paths.", "wandb.")

log = logging.getLogger(__name__)


def run_grid(grid: Sequence[Sequence[str]], config: DictConfig, loader: ConfigLoader) -> None:
    """`grid` holds the overrides of each point."""
    for group in ("experiment", "scale"):  # swept, they would silently lose their grids
        if len({item for point in grid for item in point if item.startswith(f"{group}=")}) > 1:
            raise ConfigError(f"Run one {group} per command.")
    if config.hydra.runtime.choices["hydra/launcher"] != "basic":
        raise ConfigError(
            "pcbench has its own launchers. Choose launcher=local, parallel or slurm."
        )
    composer = Composer(loader, config.hydra.job.config_name, list(config.hydra.overrides.hydra))
    jobs = list(map(parse_job, composer.compose_grid(grid)))
    if any((job.launcher, job.dry_run) != (jobs[0].launcher, jobs[0].dry_run) for job in jobs):
        raise ConfigError("The launcher's settings and dry_run take one value per command.")

    shown = config.hydra.sweep.dir
    folder = Path(shown).expanduser().absolute()
    # An experiment's folder is named after its scale alone.
    group = (
        f"{folder.parent.name}-{folder.name}" if folder.name == config.scale.name else folder.name
    )
    planned = plan(jobs, folder, group, lambda cell: folder / cell.folder_name())
    launcher, dry_run = jobs[0].launcher, jobs[0].dry_run
    if not dry_run:
        launcher.prepare(folder)
    survey = Survey.of(planned.cells)
    _announce(planned, survey, dry_run)
    if dry_run:
        return
    launcher.check(survey.stages())
    _manifest(config, planned).write(folder)
    driver = Driver(planned.cells, launcher, folder)
    driver.run(survey)

    if jobs[0].report:
        _report(Path(shown).expanduser())
    cells = _count(len(planned.cells), "cell")
    if driver.failures:
        by_message = defaultdict(list)
        for cell_folder, failure in driver.failures.items():
            by_message[failure.message].append(f"  {cell_folder and cell_folder.name}")
        lines = [f"{len(driver.failures)} of {cells} failed. Their records are in {shown}."]
        lines += [line for message, names in by_message.items() for line in (message, *names)]
        raise PcbenchError("\n".join([*lines, "The same command tries them again."]))
    if not jobs[0].report:
        log.info("Finished %s. To compare them: pcbench-report %s", cells, shown)


def run_single(job: Job, folder: Path) -> None:
    planned = plan([job], folder, "single", lambda cell: folder)
    if job.dry_run:
        _announce(planned, Survey.of(planned.cells), dry_run=True)
        return
    job.launcher.prepare(folder)
    survey = Survey.of(planned.cells)
    job.launcher.check(survey.stages())
    driver = Driver(planned.cells, job.launcher, folder)
    driver.run(survey)
    if failure := driver.failures.get(folder):
        raise PcbenchError(failure.message)
    if survey.finished:
        log.info("From the store:%s", headline(folder))
    log.info("The record is in %s", os.path.relpath(folder))
    if job.report:
        _report(folder)


def _report(folder: Path) -> None:
    from pcbench.report.cli import report  # SciPy is slow to import

    report(folder)


def _announce(planned: Plan, survey: Survey, dry_run: bool) -> None:
    if planned.dropped:
        skipped = _count(planned.dropped.total(), "cell")
        log.info("Skipping %s whose parts do not fit together:", skipped)
    for reason, count in planned.dropped.items():
        log.info("%5d  %s", count, reason)
    if planned.merged:
        merged = _count(planned.merged, "cell")
        log.info("Merged %s into others that differ only on an unused axis.", merged)
    cells, finished = len(planned.cells), len(survey.finished)
    log.info(
        "Plan: %s, %d finished and %d to run%s; %s to train, and %d in the store.",
        _count(cells, "cell"),
        finished,
        cells - finished,
        f" ({len(survey.elsewhere)} wait for another sweep)" if survey.elsewhere else "",
        _count(len(survey.trainings), "model"),
        sum(model is not None for model in survey.models.values()),
    )
    if dry_run:
        done = {own.folder for own, *_ in survey.finished}
        lines = [task.label() for task in survey.trainings.values()]
        lines += [
            f"{'done ' if o.folder in done else 'run  '} {o.cell.label()}" for o in planned.cells
        ]
        log.info("  %s", "\n  ".join(lines))


def _manifest(config: DictConfig, planned: Plan) -> Manifest:
    return Manifest(
        experiment=config.hydra.runtime.choices.experiment,
        scale=config.scale.name,
        overrides=[
            o
            for o in config.hydra.overrides.task
            if not o.startswith(("experiment=", "scale=", *SURROUNDINGS))
        ],
        started=timestamp(),
        cells={
            own.folder.name: own.cell.axes() | flat_settings(own.cell.settings())
            for own in planned.cells
            if own.folder
        },
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
