"""The sentences that open a report: which mode is the most robust, or that none is shown to be."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from pcbench.errors import StoredFileError
from pcbench.report.overview import threats
from pcbench.report.overview.contests import Contest, place
from pcbench.report.overview.ranking import Standing, UnrankableError, entrants, rank
from pcbench.report.overview.text import number
from pcbench.report.overview.threats import listed
from pcbench.results.cells import CellResult

MAX_FILES = 1000  # of samples, in one report
NAMED = 8  # modes in a sentence, or subjects in a refusal
MEASURES = {"accuracy": "accuracy", "ll": "log-likelihood"}


@dataclass(frozen=True)
class Verdict:
    subject: str
    answer: str
    details: list[str]
    cautions: list[str]
    table: list[list[str]]  # headings first


def verdicts(
    contests: list[Contest], cells: list[CellResult], warned: Collection[Path]
) -> tuple[list[Verdict], list[str]]:
    """One for each contest of several modes; and why any has none."""
    by_place = defaultdict(list)
    for cell in (cell for cell in cells if cell.settings):  # a damaged record may have none
        by_place[place(cell.settings)].append(cell)
    found: list[Verdict] = []
    refused, files = defaultdict(list), 0
    for contest in (own for own in contests if len(own.modes) > 1):
        try:
            entered = entrants(contest)
            files += len(contest.members)
            if found and files > MAX_FILES:
                raise UnrankableError("Report on a smaller folder.")
            standings = rank(contest, entered)
        except (UnrankableError, StoredFileError) as error:
            refused[str(error)].append(contest.subject)
            continue
        peers = by_place[place(contest.settings)]
        absent = sorted({cell.settings["mode"] for cell in peers} - contest.modes)
        left_out = entered.left_out | dict.fromkeys(absent, "no result under this attack")
        cautions = _cautions(contest, standings, left_out, peers, warned)
        details = [*_scores(contest, standings), *_threat(contest)]
        table = _table(contest, standings)
        found.append(Verdict(contest.subject, _answer(standings), details, [*cautions], table))
    for subject in _without_rivals(contests):
        refused["No two modes met the same attack under the same threat."].append(subject)
    return found, [
        f"No verdict for {listed([*dict.fromkeys(subjects)], NAMED)}. {reason}"
        for reason, subjects in refused.items()
    ]


def _without_rivals(contests: list[Contest]) -> Iterator[str]:
    by_subject = defaultdict(list)
    for contest in contests:
        by_subject[contest.subject].append(contest.modes)
    for subject, modes in by_subject.items():
        if max(map(len, modes)) == 1 < len(set().union(*modes)):
            yield subject


def _answer(standings: list[Standing]) -> str:
    tied = [own.name for own in standings if not own.behind.clear]
    behind = [own.name for own in standings if own.behind.clear]
    if len(tied) == 1:
        return f"The most robust mode is {tied[0]}, ahead of {listed(behind, NAMED)}."
    if not behind:
        return f"The modes cannot be told apart: {listed(tied, NAMED)} are tied."
    return (
        f"The most robust modes cannot be told apart: {listed(tied, NAMED)} are tied at the top, "
        f"and {listed(behind, NAMED)} {'is' if len(behind) == 1 else 'are'} behind."
    )


def _scores(contest: Contest, standings: list[Standing]) -> Iterator[str]:
    (best, second, *_), measure = standings, MEASURES[contest.measure]
    lead = f": a lead of {_step(contest, *second.behind)}" * math.isfinite(second.attacked)
    yield (
        f"Under attack, the {measure} of {best.name} is {_level(contest, best.attacked)}, against "
        f"{_level(contest, second.attacked)} for {second.name}{lead}."
    )
    cleanest = max(standings, key=lambda own: own.clean)
    margin = [] if best.cost_margin is None else [best.cost_margin]
    cost = f"{_step(contest, cleanest.clean - best.clean, *margin)} below that of {cleanest.name}"
    cost = "and no ranked mode's is higher" if cleanest is best else cost
    yield f"Its clean {measure} is {_level(contest, best.clean)}, {cost}."


def _threat(contest: Contest) -> Iterator[str]:
    settings, (eps, source) = contest.settings, contest.eps
    attack = f"each row's {settings['attack']}" if contest.first.joins else settings["attack"]
    if budget := threats.budget(settings, eps):
        threat = f"The attack ({attack}) may {budget}"
    else:
        threat = f"The attack is {attack}, averaged over its variants"
    yield "; ".join(filter(None, [threat, threats.limits(settings)])) + "."
    yield from filter(None, [source])


def _cautions(
    contest: Contest,
    standings: list[Standing],
    left_out: dict[str, str],
    peers: list[CellResult],
    warned: Collection[Path],
) -> Iterator[str]:
    first = standings[0].cells[0]
    yield (
        f"The 95% intervals cover {len(standings[0].cells)} seeds and the sample of "
        f"{first.provenance['test_rows']:,} test rows, and hold for all pairs of modes at once."
    )
    if not contest.budgeted:
        yield "In the tables below, this attack's accuracy is that without any budget."
    if not standings[1].behind.clear:
        yield "A tie does not show that modes are equal: more seeds or rows may part them."
    majority = first.metrics.get("clean/majority", 0)
    if contest.measure == "accuracy" and standings[0].attacked <= majority:
        yield (
            "Under this attack, no mode beats always naming the commonest class, which gets "
            f"{majority:.1%} right."
        )
    if left_out:
        yield f"Not ranked: {listed([f'{k} ({why})' for k, why in left_out.items()], NAMED)}."
    if first.provenance.get("gaps") and not any(cell.kinds.mode.stand_in for cell in peers):
        yield "There is no neural baseline: the table has missing values, and a network takes none."
    if unfinished := sum(cell.status != "done" for cell in peers):
        yield f"Failed or pending cells ({unfinished:,}) may yet change this."
    cells = [own for each in standings for cell in each.cells for own in cell.joins or [cell]]
    if count := sum(cell.folder in warned for cell in cells):
        yield f"See the warnings on {count:,} of its {len(cells):,} cells."
    yield from filter(None, [first.kinds.attack.caveat])


def _table(contest: Contest, standings: list[Standing]) -> list[list[str]]:
    measure = MEASURES[contest.measure]
    tied = "tied" if not standings[1].behind.clear else "most robust"
    lines = [["mode", "", f"attacked {measure}", "behind the first", f"clean {measure}"]]
    for own in standings:
        gap = (
            ""
            if own is standings[0] or math.isinf(standings[0].attacked)
            else _step(contest, *own.behind)
        )
        levels = (_level(contest, value) for value in (own.attacked, own.clean))
        lines.append([own.name, "behind" if own.behind.clear else tied, next(levels), gap, *levels])
    return lines


def _level(contest: Contest, value: float) -> str:
    return f"{value:z.1%}" if contest.measure == "accuracy" else f"{number(value, 2)} nats"


def _step(contest: Contest, *mean_and_margin: float) -> str:
    if contest.measure == "accuracy":
        return " ± ".join(f"{100 * value:z.1f}" for value in mean_and_margin) + " points"
    shown = mean_and_margin[: 1 if math.isinf(mean_and_margin[0]) else 2]
    return " ± ".join(number(value, 2) for value in shown) + " nats"
