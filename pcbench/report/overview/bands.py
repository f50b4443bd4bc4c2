"""Accuracy against the budget, for each mode: a band between what is proven and what was found."""

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pcbench.errors import StoredFileError
from pcbench.report.overview import threats
from pcbench.report.overview.comparison import Panel, Row, describe
from pcbench.report.overview.contests import Contest
from pcbench.report.overview.opening import open_samples
from pcbench.report.style import NORMS
from pcbench.results.cells import CellResult
from pcbench.results.curves import recorded_band

MAX_FILES = 2000  # of samples, in one report
POINTS = 150  # of a curve
REACH = 0.95  # the axis covers this share of every model's radii and distances

Floats = NDArray[np.float64]


class Bracket(NamedTuple):
    """One model's sample of the rows that it gets right. Each array is sorted by itself."""

    clean: float
    radius: Floats
    distance: Floats

    def edges(self, budgets: Floats) -> Floats:
        """(2, budgets): the accuracy that is proven, and that which the attack left."""
        lost = [np.searchsorted(own, budgets, "right") for own in (self.radius, self.distance)]
        return self.clean * (1 - np.array(lost) / len(self.radius))


@dataclass(frozen=True)
class Bands:
    """Of the rows of a panel that met one proof under one threat."""

    panel: Panel
    contest: Contest
    rows: list[Row]  # those that beat the majority
    brackets: list[list[Bracket]]  # by row and seed; none if they are unread
    unread: str = ""  # why

    @property
    def counts_changes(self) -> bool:
        return self.contest.first.counts_changes

    @property
    def threat(self) -> str:
        shown = {k: own for k, own in self.rows[0].shown.items() if k.startswith("attack.")}
        limits = threats.limits(self.contest.settings, threats.IN_A_TITLE)
        return f"{describe(shown)} ({limits})" if limits else describe(shown)

    @property
    def title(self) -> str:
        return f"Accuracy between proven and found, {self.threat}"

    @property
    def axis(self) -> str:
        settings = self.contest.settings
        if self.counts_changes:
            return "changed bits and categories"
        changes = f", with {threats.changes(h)} changed" if (h := settings.get("attack.h")) else ""
        return f"{NORMS[settings['norm']]} budget{changes}"

    def curves(self) -> tuple[Floats, Floats]:
        """The budgets; and (rows, 2, budgets), both edges as means over the seeds."""
        if self.unread:
            recorded = [[recorded_band(cell.metrics) for cell in row.cells] for row in self.rows]
            levels = sorted(set.intersection(*(set(own) for row in recorded for own in row)))
            means = [np.mean([[own[at] for at in levels] for own in row], 0).T for row in recorded]
            return np.array(levels), np.array(means)
        budgets = self._budgets()
        means = [np.mean([own.edges(budgets) for own in row], 0) for row in self.brackets]
        return budgets, np.array(means)

    def _budgets(self) -> Floats:
        both = (own for row in self.brackets for b in row for own in (b.radius, b.distance))
        finite = (own[np.isfinite(own)] for own in both)
        reach = max((np.quantile(own, REACH) for own in finite if len(own)), default=0)
        last = float(max(reach, 1.2 * (self.contest.budget or 0))) or 1
        if self.counts_changes:
            return np.arange(math.ceil(last) + 1.0)
        return np.linspace(0, last, POINTS)


def bands_in(panels: list[Panel]) -> list[Bands]:
    """Without the samples, a band has only the few budgets that the records hold."""
    found, files = [], 0
    for panel in (panel for panel in panels if panel.attack.proves):
        trials = defaultdict(list)
        for row in panel.rows:
            trials[row.trial].append(row)
        for rivals in trials.values():
            rows = [row for row in rivals if "certified/accuracy" in row.metrics]
            files += sum(len(row.cells) for row in rows)
            brackets, unread = [], "Report on a smaller folder." * (files > MAX_FILES)
            try:
                brackets = [] if unread else [list(map(_bracket, row.cells)) for row in rows]
            except StoredFileError as error:
                unread = str(error)
            if rows:
                found.append(Bands(panel, Contest(rivals, "accuracy"), rows, brackets, unread))
    return found


def _bracket(cell: CellResult) -> Bracket:
    radius, distance = (np.sort(own) for own in open_samples(cell, "radius", "distance"))
    return Bracket(cell.metrics["clean/accuracy"], radius, distance)
