"""The validation scores of rival settings, and what was chosen among them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from pcbench.report.overview import threats, versions
from pcbench.report.overview.comparison import describe, mode_order
from pcbench.report.overview.text import TextTable, with_interval
from pcbench.report.selection import Candidate, Grid
from pcbench.report.style import colour
from pcbench.results.metrics import Metric, metric, of_robustness
from pcbench.results.tuning import ATTACKED_TWINS, TUNABLE, TWINS

NAMED = 8  # values of a setting


@dataclass(frozen=True)
class Choices:
    """The grids of one dataset under one threat."""

    title: str
    grids: list[Grid]

    @property
    def metrics(self) -> list[str]:
        """The deciding one first."""
        had = {name for grid in self.grids for own in grid.candidates for name in own.scores}
        first = self.grids[0].metric
        had -= {"valid/balanced_accuracy"} - {first}
        return sorted((name for name in TWINS if name in had), key=lambda name: name != first)

    @property
    def sentences(self) -> list[str]:
        if self.grids[0].metric:
            return [" ".join(_account(grid)) for grid in self.grids]
        names = [name for name in self.metrics if name in ATTACKED_TWINS] or self.metrics
        return [
            "Choose settings by these validation scores, and not by the test scores below. "
            f"select={names[0]} does it for you, and reports the winners alone."
        ]

    def table(self, page: bool = False) -> TextTable:
        columns = {name: metric(name) or Metric() for name in self.metrics}
        entries = [(grid, own) for grid in self.grids for own in grid.candidates]
        rows = [
            [
                grid.question["model"],
                _mode(grid),
                describe(setting(grid, own)),
                _standing(grid, own),
                *(with_interval(own.scores.get(n), c.decimals) for n, c in columns.items()),
            ]
            for grid, own in entries
        ]
        headings = (f"{own.label} {own.better * page}".strip() for own in columns.values())
        colours = [colour(grid.first.kinds.mode) for grid, _ in entries]
        table = TextTable(["model", "mode", "setting", "", *headings], rows, 4, colours)
        return table.without_empty_labels()


def choices_in(grids: Sequence[Grid]) -> list[Choices]:
    titles = {id(grid): _title(grid, grids) for grid in grids}
    by_title = defaultdict(list)
    for grid in sorted(grids, key=lambda g: (g.question["model"], mode_order(g.first.kinds))):
        by_title[titles[id(grid)]].append(grid)
    return [Choices(title, own) for title, own in sorted(by_title.items())]


def setting(grid: Grid, candidate: Candidate) -> dict[str, Any]:
    return {key: candidate.settings[key] for key in grid.varied if key in candidate.settings}


def apart(grid: Grid) -> dict[str, Any]:
    """The settings whose every value has a grid of its own."""
    return {key: own for key, own in grid.question.items() if key.startswith(TUNABLE)}


def _title(grid: Grid, grids: Sequence[Grid]) -> str:
    """With the budget, and any setting of the data or the attack that sets it apart."""
    asked = grid.question
    attacks = sorted({cell.settings["attack"] for own in grid.candidates for cell in own.cells})
    peers = [
        own.question
        for own in grids
        if all(own.question.get(key) == asked.get(key) for key in ("dataset", "dataset.path"))
    ]
    shown = {
        key: own
        for key, own in asked.items()
        if key in ("attack.h", "attack.norm", "attack.eps")
        or (
            key.startswith(("dataset.", "attack."))
            and key != "attack.name"
            and any(other.get(key, own) != own for other in peers)
        )
    }
    names = "no attack" if attacks == ["none"] else threats.listed(attacks)
    parts = [names, describe(shown), threats.limits(asked, threats.IN_A_TITLE)]
    dataset = asked.get("dataset.path") or asked["dataset"]
    return f"Validation scores on {dataset}: {', '.join(filter(None, parts))}"


def _mode(grid: Grid) -> str:
    return f"{grid.question['mode']} {describe(apart(grid))}".strip()


def _standing(grid: Grid, candidate: Candidate) -> str:
    if candidate is grid.winner:
        return "chosen"
    if grid.winner and not any(own is candidate for own in grid.entrants):
        return "incomplete"
    return "" if candidate.learnt else "no better than the majority"


def _account(grid: Grid) -> Iterator[str]:
    name, best = f"{grid.question['model']}, {_mode(grid)}:", grid.winner
    if best is None or grid.metric is None:
        yield f"{name} no choice, since its cells lack {grid.metric}."
        return
    score, decimals = best.scores[grid.metric], (metric(grid.metric) or Metric()).decimals
    among = "; ".join(f"{key} {_values(grid, key)}" for key in grid.varied)
    seeds = f"{score.count} seed{'s' * (score.count > 1)}"
    yield (
        f"{name} chose {describe(setting(grid, best))} among {len(grid.candidates):,} settings "
        f"({among}), by the mean {grid.metric} over {seeds}: {with_interval(score, decimals)}."
    )
    if equal := sum(own.scores[grid.metric].mean == score.mean for own in grid.entrants) - 1:
        yield f"{equal:,} more had that score, and the fewest parameters decide."
    passed = sum(not own.learnt for own in grid.entrants)
    if passed and best.learnt and of_robustness(grid.metric):
        yield f"{passed:,} were no better than the majority class, and could not win."
    if lacking := len(grid.candidates) - len(grid.entrants):
        yield f"{lacking:,} lacked a seed or an attack, and could not win."
    if grid.unfinished:
        yield f"Failed or pending cells ({grid.unfinished:,}) may yet change this."
    if versions.mixed([c.record for own in grid.candidates for c in own.cells if c.record]):
        yield "They were made by different code, libraries or data. Rerun them."


def _values(grid: Grid, key: str) -> str:
    values = (own.settings[key] for own in grid.candidates if key in own.settings)
    return threats.listed(list(dict.fromkeys(map(str, values))), NAMED)
