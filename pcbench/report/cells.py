"""Every cell under a folder, whether it is done, failed or pending."""

import os
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal
from zipfile import is_zipfile

from pcbench.errors import PcbenchError, StoredFileError
from pcbench.manifest import MANIFEST_FILE, Manifest, flat_settings
from pcbench.record import RECORD_FILE, Record
from pcbench.report.samples import damaged
from pcbench.report.warnings import weak_attack_warnings

AXES = ("dataset", "model", "mode", "attack", "h", "norm", "seed")
STATUSES = ("done", "failed", "pending")


@dataclass(frozen=True)
class CellReport:
    folder: Path
    status: Literal["done", "failed", "pending"]
    settings: dict[str, Any]  # its axes, and its settings under the keys of the command line
    record: Record | None = None  # if it is done
    error: str | None = None
    joins: tuple["CellReport", ...] = ()  # if it is no cell of a sweep, but their best attack

    @cached_property
    def samples_path(self) -> Path | None:
        """None if the attack saved none, or if this is a copy without the store."""
        path = self.record and self.record.samples_path and self.folder / self.record.samples_path
        return path if isinstance(path, Path) and path.exists() else None


def read_cells(root: Path) -> list[CellReport]:
    cells: dict[Path, CellReport] = {}
    started: dict[Path, str] = {}
    sweeps: set[Path] = set()
    for name, subfolders, files in os.walk(root):  # a sweep comes before its cells
        folder = Path(name)
        subfolders[:] = sorted(set(subfolders) - {"wandb"})
        if MANIFEST_FILE in files:
            manifest = Manifest.read(folder)
            sweeps.add(folder)
            for cell, settings in manifest.cells.items():
                cells[folder / cell] = CellReport(folder / cell, "pending", settings)
                started[folder / cell] = manifest.started
        own = (
            _read(folder, cells.get(folder), started.get(folder)) if RECORD_FILE in files else None
        )
        # A failed cell that its sweep no longer has could never be mended by a rerun.
        if own and (own.record or folder in started or folder.parent not in sweeps):
            cells[folder] = own
    if not cells:
        raise PcbenchError(f"There is no {RECORD_FILE} under {root}. Name a sweep's folder.")
    return list(cells.values())


def status_line(cells: list[CellReport]) -> str:
    counts = Counter[str](cell.status for cell in cells)
    return ", ".join(f"{counts[status]:,} {status}" for status in STATUSES)


def truncated_samples(cells: list[CellReport]) -> list[str]:
    """A quick look at every file. Other damage shows only where a file is read."""
    paths = filter(None, (cell.samples_path for cell in cells))
    return [damaged(path) for path in paths if not is_zipfile(path)]


def warnings_of(cells: list[CellReport]) -> dict[Path, list[str]]:
    records = {cell.folder: cell.record for cell in cells if cell.record}
    warnings = {folder: list(record.warnings) for folder, record in records.items()}
    for folder, warning in weak_attack_warnings(records).items():
        warnings[folder].append(warning)
    return {folder: own for folder, own in warnings.items() if own}


def _read(folder: Path, planned: CellReport | None, started: str | None) -> CellReport | None:
    """None if the record is older than the latest run, which has yet to replace it."""
    try:
        record = Record.read(folder / RECORD_FILE)
    except StoredFileError as error:
        return CellReport(folder, "failed", planned.settings if planned else {}, error=str(error))
    if started and record.provenance["written"] < started:
        return None
    settings = record.cell | flat_settings(record.config)
    if record.status == "ok":
        return CellReport(folder, "done", settings, record)
    return CellReport(folder, "failed", settings, error=record.error)
