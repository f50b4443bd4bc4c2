"""Models side by side: all rows that met one attack under one threat on one dataset."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcbench.errors import StoredFileError
from pcbench.report.overview import threats, versions
from pcbench.report.overview.comparison import SHARED, THREAT, VERSION, Panel, Row, describe
from pcbench.report.overview.contests import Contest, place
from pcbench.report.overview.leaders import Lead, lead
from pcbench.report.overview.row_scores import clean_row_scores, proven_row_scores, row_scores
from pcbench.report.overview.table import informative
from pcbench.report.overview.text import TextTable, with_interval
from pcbench.report.statistics import Estimate
from pcbench.report.style import colour
from pcbench.results.cells import CellResult
from pcbench.results.metrics import LOWER, METRICS, Metric, shown_in
from pcbench.results.tuning import TRANSFERS

MAX_FILES = 1000  # of samples, in one report
SHOWN = [
    name
    for name, own in METRICS.items()
    if (name in shown_in("log") and name != "transfer/ll")
    or own.whole_split
    or (own.shown and "pixel_error" in name)
]
BY_ROW = {"clean": clean_row_scores, "attacked": row_scores, "certified": proven_row_scores}

Reader = Callable[[CellResult], NDArray[np.float64] | None]


class Column(NamedTuple):
    metric: Metric
    values: list[Estimate | None]
    lead: Lead | None  # its place is among all rows


@dataclass(frozen=True)
class Lineup:
    attack: str
    threat: str
    rows: list[Row]
    outranked: bool
    reads: bool  # whether it may open its cells' samples

    @property
    def dataset(self) -> str:
        return place(self.rows[0].settings)[0]

    @property
    def title(self) -> str:
        return ", ".join(filter(None, [self.dataset, self.attack, self.threat]))

    @property
    def several_models(self) -> bool:
        return len({row.settings["model"] for row in self.rows}) > 1

    @cached_property
    def settings(self) -> list[dict[str, object]]:
        """For each row, what was chosen for it, and what else sets it apart."""
        return [{k: v for k, v in r.shown.items() if not k.startswith(SHARED)} for r in self.rows]

    @cached_property
    def untested(self) -> str:
        """Why no figure may be called the best."""
        if any(row.undecided for row in self.rows):
            return "The settings were not chosen on the validation rows, so no row is marked."
        records = [row.cells[0].record for row in self.rows if row.cells[0].record]
        # A model without classes gets the data without its labels.
        halves = ([r for r in records if ("clean/accuracy" in r.metrics) == has] for has in (0, 1))
        if any(map(versions.mixed, halves)) or any(VERSION in row.shown for row in self.rows):
            return "The rows were made by different code, libraries or data, so none is marked."
        return ""

    @cached_property
    def columns(self) -> dict[str, Column]:
        columns = {n: self._column(n, own) for n, own in informative(self.rows, SHOWN).items()}
        return {name: own for name, own in columns.items() if any(own.values)}

    @property
    def cautions(self) -> list[str]:
        alone = "This is one attack alone; each row's best attack is stronger." * self.outranked
        learnt = (
            "Figures under attack are left out for a classifier that is no better than the "
            "majority class." * any(row.verdict for row in self.rows)
        )
        return list(filter(None, [self.untested, self.rows[0].kinds.attack.caveat, alone, learnt]))

    def table(self, page: bool = False) -> TextTable:
        columns = self.columns.values()
        rows = [
            [
                row.settings["model"],
                row.mode,
                row.labelled(describe(self.settings[at])),
                *(with_interval(own.values[at], own.metric.decimals) for own in columns),
            ]
            for at, row in enumerate(self.rows)
        ]
        headings = (f"{own.metric.label} {own.metric.better * page}".strip() for own in columns)
        places = (own.lead and own.lead.place for own in columns)
        bold = frozenset((row, at) for at, row in enumerate(places, 3) if isinstance(row, int))
        colours = [colour(row.kinds.mode) for row in self.rows]
        table = TextTable(["model", "mode", "setting", *headings], rows, 3, colours, bold)
        return table.without_empty_labels()

    def _column(self, name: str, own: Metric) -> Column:
        kind, _, measure = name.partition("/")
        contest = Contest(self.rows, "ll" if measure == "ll" else "accuracy")
        known = self.reads and kind in BY_ROW and measure in ("ll", "accuracy")
        read = _reader(partial(BY_ROW[kind], contest)) if known else lambda cell: None
        cells = [{cell.settings["seed"]: cell for cell in row.cells} for row in self.rows]
        values = [row.by_seed(name) for row in self.rows]
        if name == "attacked/accuracy" and not contest.budgeted:
            # Without a budget nothing stands, so it gets the verdict's.
            own = own._replace(label=f"accuracy\nwithin {contest.budget:g}")
            values = [_means(c, read) if v else {} for c, v in zip(cells, values, strict=True)]
        rivals, found = [at for at, by_seed in enumerate(values) if by_seed], None
        if own.better and not own.whole_split and not self.untested:
            sign = -1 if own.better == LOWER else 1
            signed = [{seed: sign * value for seed, value in values[at].items()} for at in rivals]
            found = lead(signed, lambda at, seed: read(cells[rivals[at]][seed]), measure != "ll")
        if found and found.place is not None:
            found = found._replace(place=rivals[found.place])
        return Column(own, [Estimate.of(v.values()) if v else None for v in values], found)


def lineups(panels: Sequence[Panel]) -> list[Lineup]:
    """Those of each row's best attack first. One without an attack is left out if the others have
    all its models."""
    groups: dict[tuple[str, bool, str], dict[str, list[Row]]] = defaultdict(dict)
    outranked, attacked = set(), set()
    for panel in panels:
        for row in panel.rows:
            key = place(row.settings)[0], not row.cells[0].joins, panel.attack_name
            groups[key].setdefault(row.trial, []).append(row)
            outranked |= {key} if panel.outranked else set()
            attacked |= _models([row]) if row.settings["attack"] != "none" else set()
    found: list[Lineup] = []
    files = 0
    for key, trials in sorted(groups.items()):
        for rows, threat in zip(trials.values(), _threats(list(trials.values())), strict=True):
            if rows[0].settings["attack"] != "none" or not _models(rows) <= attacked:
                files += sum(len(cell.joins) or 1 for row in rows for cell in row.cells)
                reads = not found or files <= MAX_FILES
                found.append(Lineup(key[2], threat, rows, key in outranked, reads))
    return found


def significance(shown: Sequence[Lineup], mark: str) -> str:
    """What `mark` on a figure means."""
    leads = [(c.metric.label, c.lead) for own in shown for c in own.columns.values() if c.lead]
    if not leads:
        rivals = any(len(own.rows) > 1 and not own.untested for own in shown)
        return "Nothing is marked as the best: a test takes 3 shared seeds." * rivals
    weaker = dict.fromkeys(label.replace("\n", " ") for label, own in leads if not own.by_rows)
    pairing = "seed and test row" if any(own.by_rows for _, own in leads) else "seed alone"
    if weaker and pairing != "seed alone":
        pairing += f" (for {threats.listed(list(weaker))}, by seed alone)"
    return (
        f"{mark}: better than each other row of its dataset and threat, at 95% for all pairs at "
        f"once, paired by {pairing}."
    )


def _threats(trials: list[list[Row]]) -> Iterator[str]:
    """The budget, and any other setting of the attack or the data that sets a lineup apart."""
    settings = [rows[0].settings for rows in trials]
    for own in settings:
        keys = (key for key in own if key.startswith(("attack.", "dataset.")) and key != TRANSFERS)
        varying = [key for key in keys if any(other.get(key) != own[key] for other in settings)]
        shown = {key: own[key] for key in (*THREAT, *varying) if own.get(key) is not None}
        limits = threats.limits(own, threats.IN_A_TITLE)
        yield f"{describe(shown)} {limits and f'({limits})'}".strip()


def _models(rows: Sequence[Row]) -> set[tuple[str, str]]:
    return {(row.mode, str(c.provenance.get("model_sha256"))) for row in rows for c in row.cells}


def _reader(scores: Reader) -> Reader:
    """Reads a cell once. Other parts of the report say what is wrong with a file."""
    known: dict[int, NDArray[np.float64] | None] = {}

    def read(cell: CellResult) -> NDArray[np.float64] | None:
        if id(cell) not in known:
            try:
                known[id(cell)] = scores(cell) if "test_rows" in cell.provenance else None
            except StoredFileError:
                known[id(cell)] = None
        return known[id(cell)]

    return read


def _means(cells: dict[int, CellResult], read: Reader) -> dict[int, float]:
    """None unless all seeds are known. What an attack gains on a few rows can overshoot."""
    scores = {seed: own for seed, cell in cells.items() if (own := read(cell)) is not None}
    complete = len(scores) == len(cells)
    return {seed: max(float(own.mean()), 0) for seed, own in scores.items()} if complete else {}
