"""The records of one experiment, looked up by their place in its grid."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pcbench.errors import PcbenchError
from pcbench.manifest import Manifest
from pcbench.record import RECORD_FILE, Record


@dataclass(frozen=True)
class Study:
    folder: Path
    manifest: Manifest
    records: dict[str, Record]  # the finished cells, by the name of their folder

    @classmethod
    def read(cls, folder: Path) -> "Study":
        """Only what the latest run of the experiment finished, so old and new never mix."""
        manifest = Manifest.read(folder)
        paths = {name: folder / name / RECORD_FILE for name in manifest.cells}
        records = {name: Record.read(path) for name, path in paths.items() if path.exists()}
        finished = {
            name: record
            for name, record in records.items()
            if record.status == "ok" and record.provenance["written"] >= manifest.started
        }
        return cls(folder, manifest, finished)

    def require(self, *attacks: str) -> None:
        """Refuse a grid that was overridden with attacks that this output cannot show."""
        if unusable := {attack for (attack,) in self.grid("attack")} - set(attacks):
            raise PcbenchError(
                f"{self.manifest.experiment} cannot show attack={','.join(sorted(unusable))}. "
                "Run those cells without experiment=."
            )

    def grid(self, *axes: str) -> list[tuple[Any, ...]]:
        """The planned combinations of these axes, finished or not, in the order they ran."""
        return list(
            dict.fromkeys(tuple(cell[a] for a in axes) for cell in self.manifest.cells.values())
        )

    def matching(self, **axes: Any) -> dict[str, Record]:
        return {name: r for name, r in self.records.items() if axes.items() <= r.cell.items()}

    def value(self, metric: str, **axes: Any) -> float | None:
        """The metric in the cells that match, or None if none of them has finished."""
        values = {r.metrics[metric] for r in self.matching(**axes).values() if metric in r.metrics}
        if len(values) > 1:
            raise PcbenchError(
                f"Cells that differ in a setting fall on one entry ({metric} at {axes}). "
                "Sweep one value at a time."
            )
        return values.pop() if values else None

    def samples(self, name: str) -> dict[str, NDArray[Any]]:
        with np.load(self.folder / name / str(self.records[name].samples_path)) as arrays:
            return dict(arrays)

    def statement(self) -> str:
        """The scale and the sample counts, for every output to carry."""
        counts = dict.fromkeys(
            f"{r.cell['dataset']} {r.metrics['attack/samples']:,} of {r.provenance['test_rows']:,}"
            for r in self.records.values()
        )
        seeds = ", ".join(str(seed) for (seed,) in self.grid("seed"))
        text = (
            f"Scale: {self.manifest.scale}; seed {seeds}; {len(self.records)} of "
            f"{len(self.manifest.cells)} cells finished. "
            f"Test rows attacked: {'; '.join(counts) or 'none'}."
        )
        warnings = dict.fromkeys(w for record in self.records.values() for w in record.warnings)
        if self.manifest.overrides:
            text += f" Not the standard experiment: {' '.join(self.manifest.overrides)}."
        return " ".join([text, *warnings])
