"""The records of one experiment, looked up by their place in its grid."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from numpy.typing import NDArray

from pcbench.errors import PcbenchError
from pcbench.report.style import caption, colour, mode_legend
from pcbench.report.warnings import condensed, span, warnings_of
from pcbench.results.cells import CellResult, read_cells
from pcbench.results.kinds import Kinds
from pcbench.results.manifest import Manifest
from pcbench.results.metrics import of_robustness
from pcbench.results.record import Record
from pcbench.results.samples import is_damaged, read_samples


@dataclass(frozen=True)
class Study:
    folder: Path
    manifest: Manifest
    records: dict[str, Record]  # the finished cells, by the name of their folder
    warnings: list[str] = field(default_factory=list)
    cells: Sequence[CellResult] = ()  # those of the latest run

    @classmethod
    def read(cls, folder: Path, cells: Sequence[CellResult] = ()) -> "Study":
        """Only what the latest run of the experiment finished, so old and new never mix. `cells`
        are those under the folder, if they have been read already."""
        manifest = Manifest.read(folder)
        finished = [
            cell
            for cell in cells or read_cells(folder)
            if cell.folder.parent == folder and cell.folder.name in manifest.cells
            if not (cell.samples_path and is_damaged(cell.samples_path))
        ]
        records = {cell.folder.name: _comparable(cell.record) for cell in finished if cell.record}
        warnings = list(chain(*warnings_of(finished).values()))
        return cls(folder, manifest, records, warnings, finished)

    def require(self, *attacks: str, aim: str = "", minimising: bool = False) -> None:
        """Refuse a grid that was overridden with other attacks than these, or those of that aim."""
        others = {
            name
            for name, kinds in self._kinds("attack")
            if kinds.attack.aim != aim or (minimising and not kinds.attack.minimises)
        }
        if unusable := others - set(attacks):
            raise PcbenchError(
                f"{self.manifest.experiment} cannot show attack={','.join(sorted(unusable))}. "
                "Run those cells without experiment=."
            )

    @cached_property
    def modes(self) -> dict[str, str]:
        """The planned ones, each with its colour."""
        return {name: colour(kinds.mode) for name, kinds in self._kinds("mode")}

    def _kinds(self, axis: str) -> list[tuple[str, Kinds]]:
        return [(own[axis], self.manifest.kinds[name]) for name, own in self.manifest.cells.items()]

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

    def record(self, **axes: Any) -> Record | None:
        return self.records.get(self.only(**axes) or "")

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
        sentences += filter(None, {k.attack.caveat: None for k in self.manifest.kinds.values()})
        if self.manifest.overrides:
            sentences.append(f"Not the standard experiment: {' '.join(self.manifest.overrides)}.")
        return " ".join(sentences + condensed(self.warnings if warnings else ()))

    def captioned(self, figure: Figure, text: str, legend: bool = True) -> Figure:
        """With the statement after that text, and the modes' colours above."""
        if legend:
            mode_legend(figure, self.modes)
        caption(figure, f"{text} {self.statement()}")
        return figure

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
        kept = {name: own for name, own in record.metrics.items() if not of_robustness(name)}
        return replace(record, metrics=kept)
    return record
