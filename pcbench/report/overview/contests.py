"""Which rows of the panels may be ranked: those with the same data, model, attacks and threat."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pcbench.report.overview.comparison import Panel, Row, describe
from pcbench.results.cells import CellResult

FALLBACK_EPS = 0.3  # the default of `eps`
UNDECIDED = (
    "A mode has several settings, and the test rows must not pick one. Add select=valid/METRIC."
)


@dataclass(frozen=True)
class Contest:
    rows: list[Row]
    measure: Literal["accuracy", "ll"]

    @property
    def settings(self) -> dict[str, Any]:
        """Only those of the data, the attack and the threat hold for every row."""
        return self.rows[0].settings

    @property
    def first(self) -> CellResult:
        return self.rows[0].cells[0]

    @cached_property
    def subject(self) -> str:
        data = {key: own for key, own in self.rows[0].shown.items() if key.startswith("dataset.")}
        dataset, model = place(self.settings)
        return f"{model} on {dataset} {describe(data)}".strip()

    @cached_property
    def modes(self) -> set[str]:
        return {row.mode for row in self.rows}

    @cached_property
    def members(self) -> set[int]:
        return {id(own) for row in self.rows for cell in row.cells for own in cell.joins or [cell]}

    @property
    def budgeted(self) -> bool:
        return self.first.kinds.attack.proves or not self.first.kinds.attack.minimises

    @property
    def budget(self) -> float | None:
        """In the unit of its distances."""
        return self.first.budget if self.first.counts_changes else self.eps[0]

    @cached_property
    def eps(self) -> tuple[float | None, str]:
        """The numeric budget; and, if the attack has none, where it comes from. Never from the
        results, which would let them pick the question."""
        if self.budgeted:
            return self.settings.get("attack.eps"), ""
        alike = [r.settings for r in self.rows if r.settings.get("mode.norm") == r.settings["norm"]]
        if trained := {own["mode.eps"] for own in alike if own.get("mode.eps") is not None}:
            which = "the largest" if len(trained) > 1 else "the one"
            return max(trained), f"This budget is {which} that modes were trained for."
        return FALLBACK_EPS, "This budget is the default, since no mode was trained for one."

    def name(self, row: Row) -> str:
        """The mode, with the settings that set it apart from its rivals."""

        def differs(key: str) -> bool:
            if key.startswith("mode."):
                rivals = [other for other in self.rows if other.mode == row.mode]
            else:
                rivals = [other for other in self.rows if key in other.shown]
            return any(other.shown.get(key) != row.shown[key] for other in rivals)

        own = {key: value for key, value in row.shown.items() if differs(key)}
        return f"{row.mode} ({describe(own)})" if own else row.mode


def place(settings: dict[str, Any]) -> tuple[str, str]:
    return settings.get("dataset.path") or settings["dataset"], settings["model"]


def contests(panels: list[Panel]) -> list[Contest]:
    """Only those that no other outranks."""
    by_place: dict[tuple[str, str], list[Contest]] = defaultdict(list)
    for panel in panels:
        by_place[place(panel.rows[0].settings)] += _contests_in(panel)
    return [contest for rivals in by_place.values() for contest in _strongest(rivals)]


def _contests_in(panel: Panel) -> Iterator[Contest]:
    groups = defaultdict(list)
    for row in panel.rows:
        groups[row.trial].append(row)
    for rows in groups.values():
        cells, aim = [row.cells[0] for row in rows], panel.attack.aim
        # Of attacks on the likelihood, only a single one can have searched for another class.
        on_class = aim != "likelihood" or not cells[0].joins
        if on_class and all("attacked/accuracy" in cell.metrics for cell in cells):
            yield Contest(rows, "accuracy")
        elif aim and all("attacked/ll" in cell.metrics for cell in cells):
            yield Contest(rows, "ll")


def _strongest(rivals: list[Contest]) -> list[Contest]:
    """A classifier is judged by its accuracy, and by all the attacks that its rivals met too."""
    if any(own.measure == "accuracy" and own.first.kinds.attack.aim for own in rivals):
        rivals = [own for own in rivals if own.measure == "accuracy"]

    def strength(contest: Contest) -> tuple[bool, int, bool]:
        return len(contest.modes) > 1, len(contest.first.joins), contest.budgeted

    best: dict[int, tuple[bool, int, bool]] = {}
    for contest in rivals:
        own = strength(contest)
        best |= {member: max(own, best.get(member, own)) for member in contest.members}
    return [own for own in rivals if max(map(best.__getitem__, own.members)) == strength(own)]
