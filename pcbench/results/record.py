"""The result record, `result.json`: all that a report may know about a cell."""

import json
import math
import shutil
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal

from pcbench.errors import StoredFileError
from pcbench.results.kinds import Kinds
from pcbench.results.manifest import flat_settings
from pcbench.results.migrations import kinds_in_format_1
from pcbench.runtime.atomic import write_json

FORMAT = 2
RECORD_FILE = "result.json"
INFINITIES = {math.inf: None, -math.inf: "-Infinity"}  # which JSON lacks
LAST_GOOD_FILE = "result.previous.json"


@dataclass(frozen=True)
class Record:
    status: Literal["ok", "failed"]
    cell: dict[str, Any]
    config: dict[str, Any]
    provenance: dict[str, Any]
    error: str | None = None
    traceback: str | None = None
    model_path: str | None = None  # both relative to the record's folder
    samples_path: str | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    kinds: Kinds = field(default_factory=Kinds)

    def origin(self) -> list[Any]:
        """What must be equal, besides the settings, before two records may be averaged."""
        names = ("training_code", "attack_code", "libraries", "data_sha256")
        return list(map(self.provenance.get, names))

    def beats_majority(self) -> bool | None:
        """Whether its accuracy is above that of always naming the commonest class, of the training
        rows or of the test rows: by a standard error, unless it clearly tells the classes apart.
        None if the record does not say."""
        if "clean/majority" not in self.metrics:
            return None
        rows = self.provenance.get("test_rows", math.inf)
        commonest = max(self.provenance.get("test_class_rows") or [0]) / rows
        majority = max(self.metrics["clean/majority"], commonest)
        error = math.sqrt(majority * (1 - majority) / rows)
        return self.metrics["clean/accuracy"] > majority + error * (not self._beats_chance())

    def _beats_chance(self) -> bool:
        """In balanced accuracy, by two standard errors. On noisy labels, even a good classifier
        gains little accuracy on the majority."""
        counts = [own for own in self.provenance.get("test_class_rows", ()) if own]
        if len(counts) < 2:
            return False
        chance = 1 / len(counts)
        error = chance * math.sqrt(sum(chance * (1 - chance) / own for own in counts))
        return self.metrics.get("clean/balanced_accuracy", 0) > chance + 2 * error

    def write(self, folder: Path) -> None:
        """Replace the folder's record atomically."""
        metrics = {name: INFINITIES.get(v, v) for name, v in self.metrics.items()}
        content = {"format": FORMAT, **asdict(self), "metrics": metrics}
        current = folder / RECORD_FILE
        if self.status == "failed" and _is_ok(current):
            shutil.copyfile(current, folder / LAST_GOOD_FILE)
        write_json(current, content)

    @classmethod
    def read(cls, path: Path) -> "Record":
        try:
            content = json.loads(path.read_bytes())
            if (found := content.pop("format")) not in range(1, FORMAT + 1):
                raise StoredFileError(
                    f"{path} has record format {found}, and this pcbench reads formats up to "
                    f"{FORMAT}. Upgrade pcbench."
                )
            if found == 1:
                kinds = kinds_in_format_1(content["cell"] | flat_settings(content["config"]))
            else:
                kinds = Kinds.of(content.pop("kinds"))
            meant = {written: value for value, written in INFINITIES.items()}
            metrics = {k: meant.get(v, v) for k, v in content.pop("metrics").items()}
            return cls(**content, metrics=metrics, kinds=kinds)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise StoredFileError(
                f"{path} is damaged or is not a pcbench record. Rerun its sweep to write it again."
            ) from error


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def _is_ok(path: Path) -> bool:
    try:
        return Record.read(path).status == "ok"
    except (FileNotFoundError, StoredFileError):
        return False
