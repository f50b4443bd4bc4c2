"""Where one mode is provably more robust than another: its band lies wholly above the other's.

The proof is looser for some modes, so a proof is only ever set against the other mode's attack.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from itertools import permutations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from pcbench.report.overview import threats, versions
from pcbench.report.overview.bands import Bands, Bracket, Floats
from pcbench.report.overview.contests import UNDECIDED
from pcbench.report.statistics import LEVEL
from pcbench.report.warnings import span

DIGITS = 3  # of a budget in a sentence

Stretch = tuple[float, float]  # from the first budget, up to but without the second


@dataclass(frozen=True)
class Parting:
    bands: Bands
    answers: list[str]
    cautions: list[str]

    @property
    def subject(self) -> str:
        return f"Proofs for {self.bands.contest.subject}, {self.bands.threat}"


def partings_of(all_bands: list[Bands], warned: Collection[Path]) -> list[Parting]:
    """One for each threat that several modes met."""
    return [_parting(bands, warned) for bands in all_bands if len(bands.contest.modes) > 1]


def sampling_error(bracket: Bracket, modes: int) -> float:
    """Holds at all budgets at once (Dvoretzky, Kiefer and Wolfowitz), and for both edges of all
    bands (Bonferroni). A sample of right rows stands for as many test rows as would hold it."""
    rows = len(bracket.radius) / bracket.clean
    return math.sqrt(math.log(2 * modes / (1 - LEVEL)) / (2 * rows))


def parted(brackets: list[list[Bracket]]) -> dict[tuple[int, int], list[Stretch]]:
    """By the places of two modes: where the first one's proofs in all its seeds are above the
    attacks on the second in all of its."""
    steps = [own for seeds in brackets for seed in seeds for own in (seed.radius, seed.distance)]
    budgets = np.unique(np.concatenate([[0], *steps]))
    budgets = budgets[np.isfinite(budgets)]
    least, most = [], []
    for seeds in brackets:
        edges = np.array([own.edges(budgets) for own in seeds])
        errors = np.array([[sampling_error(own, len(brackets))] for own in seeds])
        least.append((edges[:, 0] - errors).min(0))
        most.append((edges[:, 1] + errors).max(0))
    pairs = permutations(range(len(brackets)), 2)
    return {(a, b): own for a, b in pairs if (own := _stretches(budgets, least[a] > most[b]))}


def _stretches(budgets: Floats, holds: NDArray[np.bool_]) -> list[Stretch]:
    turns = np.append(budgets, math.inf)[np.flatnonzero(np.diff(holds, prepend=0, append=0))]
    return list(zip(turns[::2].tolist(), turns[1::2].tolist(), strict=True))


def _parting(bands: Bands, warned: Collection[Path]) -> Parting:
    if reason := _refusal(bands):
        return Parting(bands, [f"No verdict. {reason}"], [])
    names, beaten = list(map(bands.contest.name, bands.rows)), parted(bands.brackets)
    answers = []
    for place, name in enumerate(names):
        ranges = ((names[b], _ranges(bands, own)) for (a, b), own in beaten.items() if a == place)
        if claims := [f"than {other} at {words}" for other, words in ranges if words]:
            answers.append(f"{name} is provably more robust {', and '.join(claims)}.")
    if answers:
        answers.append("Elsewhere the bands overlap, or part too briefly or too little to count.")
    else:
        answers.append(
            "The bands overlap, within the error of seeds and rows: no mode is proven more robust "
            "than another."
        )
    return Parting(bands, answers, list(_cautions(bands, warned)))


def _refusal(bands: Bands) -> str:
    if versions.mixed([row.cells[0].record for row in bands.rows if row.cells[0].record]):
        return "The cells were made by different code, libraries or data. Rerun them."
    if any(row.undecided for row in bands.rows):
        return UNDECIDED
    if len({row.mode for row in bands.rows}) < 2:
        return "Fewer than two modes are better than naming the majority class."
    return bands.unread


def _ranges(bands: Bands, stretches: list[Stretch]) -> str:
    """The longest, and that around the attack's budget. Bands that barely part leave slivers."""
    longest, budget = max(stretches, key=lambda own: own[1] - own[0]), bands.contest.budget or 0
    chosen = (own for own in stretches if own == longest or own[0] <= budget < own[1])
    words = " and ".join(filter(None, (_range(*own, bands.counts_changes) for own in chosen)))
    return words and (f"{words} changes" if bands.counts_changes else f"budgets of {words}")


def _range(start: float, end: float, whole: bool) -> str:
    """Rounded inwards, so that every budget that it names is one at which the bands part."""
    first = float(Context(DIGITS, ROUND_CEILING).create_decimal(repr(start)))
    if math.isinf(end):
        return f"{first:g} or more"
    before = end - 1 if whole else math.nextafter(end, 0)
    last = float(Context(DIGITS, ROUND_FLOOR).create_decimal(repr(before)))
    if first >= last:
        return f"{first:g}" * (first == last)
    return f"{first:g} to {last:g}"


def _cautions(bands: Bands, warned: Collection[Path]) -> Iterator[str]:
    brackets = [own for seeds in bands.brackets for own in seeds]
    error = max(sampling_error(own, len(bands.rows)) for own in brackets)
    seeds = span(map(len, bands.brackets))
    yield (
        f"Bands part only if they do so in every seed ({seeds} a mode), with each edge moved "
        f"outwards by up to {100 * error:.1f} points for the sample of "
        f"{span(len(own.radius) for own in brackets)} rows (95%, all budgets and pairs at once)."
    )
    yield "Overlap does not show that modes are equal: the proof is looser for some."
    left_out = [row for row in bands.contest.rows if row.verdict]
    if names := [f"{bands.contest.name(row)} ({row.verdict})" for row in left_out]:
        yield f"Left out: {threats.listed(names)}."
    cells = [cell for row in bands.rows for cell in row.cells]
    if count := sum(cell.folder in warned for cell in cells):
        yield f"See the warnings on {count:,} of its {len(cells):,} cells."
