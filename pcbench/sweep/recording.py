"""Write a cell's record, from the store or from its failure, and log it to W&B."""

import os
import platform
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pcbench import __version__
from pcbench.errors import message_of
from pcbench.results.record import Record, timestamp
from pcbench.sweep.plan import PlannedCell
from pcbench.sweep.store import MODEL_FILE, OUTCOME_FILE, SAMPLES_FILE, TRAINING_FILE, Entry
from pcbench.sweep.wandb.runs import log_cell


@dataclass(frozen=True)
class Failure:
    message: str
    traceback: str | None = None

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        return cls(message_of(error), "".join(traceback.format_exception(error)))

    def blames_the_gpu(self) -> bool:
        """After most such errors, CUDA fails for as long as the process lives."""
        return "CUDA" in self.message


def record_success(
    planned: PlannedCell, model: Entry, result: Entry, model_reused: bool, result_reused: bool
) -> None:
    if (folder := planned.folder) is None:
        return
    outcome, training = result.read_json(OUTCOME_FILE), model.read_json(TRAINING_FILE)
    epochs = len(training["history"])
    warnings = outcome["warnings"]
    if not training["converged"]:
        warnings.append(
            f"A trainer limit ended training after {epochs} epochs, before it converged."
        )
    if not training["trained"]:
        warnings.append(
            "No epoch did better on the validation rows than naive Bayes, or than the weights that "
            "the model came with. So this model is that start, and owes nothing to its mode."
        )
    has_samples = SAMPLES_FILE in result.checksums
    twin = planned.keys.validation(model)
    validation = planned.store.find("results", twin) if twin else None
    record = Record(
        "ok",
        planned.cell.axes(),
        planned.cell.settings(),
        provenance={
            **_provenance(),
            "libraries": {**model.identity["libraries"], **result.identity["libraries"]},
            "device": outcome["device"],
            "training_device": training["device"],
            "data_sha256": planned.keys.data_checksum,
            "model_sha256": model.checksums[MODEL_FILE],
            "training_code": model.identity["code"],
            "attack_code": result.identity["code"],
            "result_key": result.folder.name,
            **({"validation_key": validation.folder.name} if validation else {}),
            "model_reused": model_reused,
            "result_reused": result_reused,
            "epochs": epochs,
            "valid_loss": training["best_loss"],
            **planned.data_sizes,
        },
        model_path=_relative(model.folder / MODEL_FILE, folder),
        samples_path=_relative(result.folder / SAMPLES_FILE, folder) if has_samples else None,
        metrics=outcome["metrics"]
        | (validation.read_json(OUTCOME_FILE)["metrics"] if validation else {}),
        warnings=warnings,
        kinds=planned.cell.kinds(),
    )
    if record.beats_majority() is False:
        warnings.append(
            "This classifier is no better than the majority class, so its figures under attack say "
            "nothing of robustness."
        )
    record.write(folder)
    log_cell(planned, record)


def record_failure(planned: PlannedCell, failure: Failure) -> None:
    if planned.folder is not None:
        axes, settings = planned.cell.axes(), planned.cell.settings()
        cause, kinds = (failure.message, failure.traceback), planned.cell.kinds()
        record = Record("failed", axes, settings, _provenance(), *cause, kinds=kinds)
        record.write(planned.folder)
        log_cell(planned, record)


def _provenance() -> dict[str, Any]:
    return {"pcbench": __version__, "python": platform.python_version(), "written": timestamp()}


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
