"""Run one cell, and leave its record whether it succeeds or fails."""

import logging
import os
import platform
import traceback
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pcbench import __version__
from pcbench.errors import PcbenchError
from pcbench.record import Record, timestamp
from pcbench.sweep.cell import Cell
from pcbench.sweep.config import Job
from pcbench.sweep.store import Store

if TYPE_CHECKING:
    from pcbench.data.dataset import Dataset

HEADLINE = (
    "clean/ll",
    "attacked/ll",
    "certified/ll",
    "transfer/ll",
    "clean/accuracy",
    "attacked/accuracy",
)

log = logging.getLogger(__name__)


def run_job(job: Job, folder: Path, group: str) -> Record:
    cell = job.cell
    try:
        data = cell.view(cell.dataset.load(job.paths.data_folders()))
        cell = cell.resolve(data)
        cell.attack.fetch(job.paths.data_folders())
        record = _measure(job, cell, data, folder, group)
    except Exception as error:
        failure = Record(
            "failed",
            cell.axes(),
            cell.settings(),
            _provenance(),
            describe(error),
            traceback.format_exc(),
        )
        failure.write(folder)
        raise
    record.write(folder)
    shown = (f"{name} {record.metrics[name]:.3f}" for name in HEADLINE if name in record.metrics)
    log.info("  %s", "  ".join(shown))
    sample_clean = record.metrics.get("attack/clean_ll")
    if sample_clean not in (None, record.metrics.get("clean/ll")):
        log.info("  The attacked sample's own clean ll is %.3f", sample_clean)
    for warning in record.warnings:
        log.warning("  Warning: %s", warning)
    return record


def describe(error: BaseException) -> str:
    return str(error) if isinstance(error, PcbenchError) else f"{type(error).__name__}: {error}"


def _measure(job: Job, cell: Cell, data: "Dataset", folder: Path, group: str) -> Record:
    # torch and W&B take seconds to import, so they wait until the data has proved usable.
    from pcbench.sweep.evaluate import OUTCOME_FILE, SAMPLES_FILE, evaluate
    from pcbench.sweep.progress import TrainingProgress, prepare_process
    from pcbench.sweep.tracking import tracked
    from pcbench.sweep.train import MODEL_FILE, TRAINING_FILE

    prepare_process()
    with tracked(cell, job.wandb, folder, group) as run, TrainingProgress(run, cell) as progress:
        evaluation = evaluate(
            cell, data, Store(job.paths.store_folder()), job.paths.data_folders(), progress
        )
        outcome = evaluation.result.read_json(OUTCOME_FILE)
        run.log(outcome["metrics"])

    model, result = evaluation.model, evaluation.result
    training = model.read_json(TRAINING_FILE)
    epochs = len(training["history"])
    warnings = outcome["warnings"]
    if not training["converged"]:
        warnings.append(
            f"A trainer limit ended training after {epochs} epochs, before it converged."
        )
    has_samples = SAMPLES_FILE in result.checksums
    return Record(
        "ok",
        cell.axes(),
        cell.settings(),
        provenance={
            **_provenance(),
            "libraries": {**model.identity["libraries"], **result.identity["libraries"]},
            "device": outcome["device"],
            "data_sha256": data.checksum,
            "model_sha256": model.checksums[MODEL_FILE],
            "training_code": model.identity["code"],
            "attack_code": result.identity["code"],
            "model_reused": model.reused,
            "result_reused": result.reused,
            "epochs": epochs,
            "valid_loss": training["best_loss"],
            **data.sizes(),
        },
        model_path=_relative(model.folder / MODEL_FILE, folder),
        samples_path=_relative(result.folder / SAMPLES_FILE, folder) if has_samples else None,
        metrics=outcome["metrics"],
        warnings=warnings,
    )


def _provenance() -> dict[str, Any]:
    return {
        "pcbench": __version__,
        "python": platform.python_version(),
        "written": timestamp(),
    }


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
