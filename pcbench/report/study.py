"""The records of one experiment, looked up by their place in its grid."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from pcbench.errors import PcbenchError
from pcbench.manifest import Manifest
from pcbench.record import RECORD_FILE, Record, without_robustness
from pcbench.report.samples import is_damaged, read_samples
from pcbench.report.warnings import condensed, span, weak_attack_warnings
from pcbench.weak_attacks import CAVEATS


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
            name: _comparable(record)
            for name, record in records.items()
            if record.status == "ok"
            and record.provenance["written"] >= manifest.started
            and not (record.samples_path and is_damaged(folder / name / record.samples_path))
        }
        return cls(folder, manifest, finished)

    def require(self, *attacks: str) -> None:
        """Refuse a grid that was overridden with attacks that this output cannot show."""
        if unusable := {attack for (attack,) in self.grid("attack")} - set(attacks):
            raise PcbenchError(
                f"{self.manifest.experiment} cannot show attack={','.join(sorted(unusable))}. "
                "Run those cells without experiment=."
            )

    @property
    def name(self) -> str:
        return str(self.manifest.experiment)

    def grid(self, *axes: str, **within: Any) -> list[tuple[Any, ...]]:
        """The planned combinations of these axes or settings, finished or not, in their order."""
        cells = (self.manifest.cells[name] for name in self._planned(within))
        return list(dict.fromkeys(tuple(map(cell.get, axes)) for cell in cells))

    def places(self, *axes: str, **within: Any) -> list[dict[str, Any]]:
        return [dict(zip(axes, values, strict=True)) for values in self.grid(*axes, **within)]

    def matching(self, **axes: Any) -> dict[str, Record]:
        return {name: self.records[name] for name in self._planned(axes) if name in self.records}

    def only(self, **axes: Any) -> str | None:
        """The name of the one cell that matches, or None if it has not finished."""
        names = self._planned(axes)
        if len(names) > 1:
            first, second = (self.manifest.cells[name] for name in names[:2])
            key = next(key for key in first | second if first.get(key) != second.get(key))
            raise PcbenchError(
                f"Cells that differ in {key} fall on one entry of {self.name}. "
                "Sweep one value at a time."
            )
        return next((name for name in names if name in self.records), None)

    def value(self, metric: str, **axes: Any) -> float | None:
        """The metric in the cells that match, or None if none of them has finished."""
        values = {r.metrics[metric] for r in self.matching(**axes).values() if metric in r.metrics}
        if len(values) > 1:
            raise PcbenchError(
                f"Cells that differ in a setting fall on one entry ({metric} at {axes}). "
                "Sweep one value at a time."
            )
        return values.pop() if values else None

    def samples(self, name: str, *arrays: str) -> dict[str, NDArray[Any]]:
        return read_samples(self.folder / name / str(self.records[name].samples_path), *arrays)

    def distances(self, name: str) -> dict[str, NDArray[Any]]:
        """The attacked `indices`, and each `distance`; none, if they say nothing of robustness."""
        rows = 0 if self.records[name].beats_majority() is False else None
        return {k: own[:rows] for k, own in self.samples(name, "indices", "distance").items()}

    def statement(self, warnings: bool = True) -> str:
        """The scale and the sample counts, for every output to carry."""
        seeds = ", ".join(str(seed) for (seed,) in self.grid("seed"))
        sentences = [
            f"Scale: {self.manifest.scale}; seed {seeds}; {len(self.records)} of "
            f"{len(self.manifest.cells)} cells finished."
        ]
        if counts := self._rows_attacked():
            sentences.append(f"Test rows attacked: {'; '.join(counts)}.")
        sentences += [CAVEATS[attack] for (attack,) in self.grid("attack") if attack in CAVEATS]
        if self.manifest.overrides:
            sentences.append(f"Not the standard experiment: {' '.join(self.manifest.overrides)}.")
        if warnings:
            by_folder = {self.folder / name: record for name, record in self.records.items()}
            own = (warning for record in self.records.values() for warning in record.warnings)
            sentences += condensed([*own, *weak_attack_warnings(by_folder).values()])
        return " ".join(sentences)

    def _rows_attacked(self) -> list[str]:
        """By dataset where each has one count, else by attack."""
        attacked = [
            record for record in self.records.values() if "attack/samples" in record.metrics
        ]
        counts = dict.fromkeys(
            (r.cell["dataset"], r.metrics["attack/samples"], r.provenance["test_rows"])
            for r in attacked
        )
        if len(counts) == len({dataset for dataset, *_ in counts}):
            return [f"{dataset} {rows:,} of {total:,}" for dataset, rows, total in counts]
        by_attack = defaultdict(list)
        for record in attacked:
            by_attack[record.cell["attack"]].append(record.metrics["attack/samples"])
        return [f"{attack} {span(rows)} a model" for attack, rows in by_attack.items()]

    def _planned(self, axes: Mapping[str, Any]) -> list[str]:
        return [
            name
            for name, cell in self.manifest.cells.items()
            if all(cell.get(axis) == value for axis, value in axes.items())
        ]


def _comparable(record: Record) -> Record:
    if record.beats_majority() is False:
        return replace(record, metrics=without_robustness(record.metrics))
    return record
