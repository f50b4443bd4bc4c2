"""What the attacks do to a table: a few of its rows, and the columns that they lean on."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pcbench.data.preprocessing import Kind
from pcbench.errors import StoredFileError
from pcbench.report.overview import threats
from pcbench.report.overview.attacked_rows import AttackedRow, attacked_rows
from pcbench.report.overview.contests import Contest
from pcbench.report.overview.fooled import Fooled, fooled_rows
from pcbench.report.overview.opening import open_model
from pcbench.results.best_attack import Values

MAX_CONTESTS, MAX_MODES, MAX_SEEDS = 4, 12, 10  # each one means reading samples files
EXAMPLES = 6  # in all, but at least one for each mode
LISTED_COLUMNS = 12  # of each of the two sorts
ROUNDING = 1.0001  # a success within the budget may measure this much more
CHANGED = ("bit", "category")


class Leaning(NamedTuple):
    """For a bit or a category, the share of the rows in which it changed. For a number, its mean
    share of a row's movement in standard deviations, over the rows that moved."""

    name: str
    rows: int
    shares: Values


@dataclass(frozen=True)
class Changes:
    contest: Contest
    columns: tuple[str, ...]
    kinds: tuple[str, ...]
    leanings: list[Leaning]
    examples: list[AttackedRow]

    @property
    def attack(self) -> str:
        settings = self.contest.settings
        keys = [key for key in ("h", "norm", "eps") if settings.get(f"attack.{key}") is not None]
        budget = " ".join([settings["attack"], *(f"{k}={settings[f'attack.{k}']}" for k in keys)])
        limits = threats.limits(settings, threats.IN_A_TITLE)
        return f"{budget} ({limits})" if limits else budget

    @property
    def at_any_distance(self) -> bool:
        first = self.contest.first
        return any(cell.kinds.attack.minimises for cell in first.joins or [first])

    def beyond_the_budget(self, row: AttackedRow) -> bool:
        eps = self.contest.budget
        return eps is not None and (row.distance or 0) > eps * ROUNDING

    def leaned_on(self, numeric: bool) -> tuple[list[int], int]:
        """The places of the columns of one sort with the greatest shares; and how many others."""
        greatest = np.max([own.shares for own in self.leanings], 0)
        places = [at for at, kind in enumerate(self.kinds) if (kind not in CHANGED) == numeric]
        listed = sorted((at for at in places if greatest[at]), key=lambda at: -greatest[at])
        return listed[:LISTED_COLUMNS], len(places) - len(listed[:LISTED_COLUMNS])


def changes_in(contests: list[Contest]) -> tuple[list[Changes], list[str]]:
    """For tables with columns of their own; and why any are left out."""
    tables = [own for own in contests if own.first.kinds.attack.aim and _is_a_table(own)]
    found, notes = [], []
    if len(tables) > MAX_CONTESTS or any(len(own.rows) > MAX_MODES for own in tables):
        notes.append("Some attacked rows are left out. Report on a smaller folder.")
    for contest in tables[:MAX_CONTESTS]:
        try:
            found.append(_changes(contest))
        except StoredFileError as error:
            notes.append(f"{contest.subject} has no attacked rows. {error}")
    return [own for own in found if own.leanings], notes


def _is_a_table(contest: Contest) -> bool:
    """Told from the record, since opening a model means loading torch."""
    data = contest.first.provenance
    own = "dataset.path" in contest.settings and not data.get("image_shape")
    return own or bool(data.get("named_columns"))


def _changes(contest: Contest) -> Changes:
    model, data = open_model(contest.first), contest.first.provenance
    plain: Kind = "bit" if data.get("binary") else "real"
    kinds = model.preprocessing.kinds or (plain,) * model.variables
    columns = replace(model.preprocessing, kinds=kinds)
    classes = model.class_names if contest.measure == "accuracy" else ()
    distances = contest.first.kinds.attack.aim == "class"
    # Other data would have other columns; and a classifier that has learnt nothing, no leanings.
    rows = [r for r in contest.rows if r.cells[0].provenance["data_sha256"] == data["data_sha256"]]
    rows = [row for row in rows if not (classes and row.verdict)][:MAX_MODES]
    leanings: list[Leaning] = []
    examples: list[AttackedRow] = []
    for row in rows:
        seeds = [fooled_rows(contest, cell) for cell in row.cells[:MAX_SEEDS]]
        if seeds := [own for own in seeds if len(own.indices)]:
            name, count = contest.name(row), max(1, EXAMPLES // len(rows))
            leanings.append(_leaning(name, seeds, np.isin(columns.kinds, CHANGED)))
            typical = _typical(_within_the_budget(contest, seeds), count)
            examples += attacked_rows(name, typical, columns, classes, distances)
    return Changes(contest, columns.column_names(), columns.kinds, leanings, examples)


def _leaning(name: str, seeds: list[Fooled], changeable: Values) -> Leaning:
    steps = np.nan_to_num(np.concatenate([np.abs(own.x_adv - own.x) for own in seeds]))
    moves = np.where(changeable, 0, steps)
    moves = moves[moves.any(1)]
    movement = (moves / moves.sum(1, keepdims=True)).sum(0) / max(1, len(moves))
    return Leaning(name, len(steps), np.where(changeable, (steps > 0).mean(0), movement))


def _within_the_budget(contest: Contest, seeds: list[Fooled]) -> Fooled:
    """Of the first seed that has such rows; if none has, those beyond it."""
    eps = contest.budget
    if eps is None or contest.first.kinds.attack.aim != "class":
        return seeds[0]
    within = (own.at(own.cost <= eps * ROUNDING) for own in seeds)
    return next((own for own in within if len(own.indices)), seeds[0])


def _typical(rows: Fooled, count: int) -> Fooled:
    """At even quantiles of the attacker's cost: a single one is the median."""
    return rows.at(np.unique(((np.arange(count) + 0.5) * len(rows.indices) / count).astype(int)))
