"""What a report prints. Each remark is made once."""

import sys
import textwrap
from collections.abc import Iterable, Sequence
from itertools import accumulate

from rich.console import Console

from pcbench.report.overview.choices import Choices
from pcbench.report.overview.comparison import Panel
from pcbench.report.overview.lineups import Lineup, significance
from pcbench.report.overview.parting import Parting
from pcbench.report.overview.table import panel_text
from pcbench.report.overview.text import TextTable
from pcbench.report.overview.verdicts import Verdict
from pcbench.results.cells import CellResult, failures, status_line

# Beyond these, only the page and the CSV files have everything.
PRINTED_ROWS = 300
PRINTED_VERDICTS = 6
NAMED_CELLS = 20
PIPED_WIDTH = 160


class Terminal:
    def __init__(self) -> None:
        self._said: set[str] = set()

    def choices(self, choices: Sequence[Choices]) -> None:
        tables = [own.table() for own in choices]
        shown = fitting(len(own.rows) for own in tables)
        for number, (own, table) in enumerate(zip(choices, tables, strict=True)):
            if number < shown:
                self._table(own.title, table)
            elif own.grids[0].metric:
                print(f"\n{own.title}")
            print(
                *map(_wrapped, own.sentences if own.grids[0].metric else self._new(own.sentences)),
                sep="\n",
            )
        _more(len(choices) - shown, "tables of validation scores")

    def verdicts(self, answers: Sequence[Verdict], unanswered: Sequence[str]) -> None:
        for own in answers[:PRINTED_VERDICTS]:
            self._paragraph(own.subject, [own.answer, *own.details, *self._new(own.cautions)])
        _more(len(answers) - PRINTED_VERDICTS, "verdicts")
        for reason in unanswered:
            print(f"\n{_wrapped(reason)}")

    def partings(self, partings: Sequence[Parting]) -> None:
        for own in partings[:PRINTED_VERDICTS]:
            self._paragraph(own.subject, [*own.answers, *self._new(own.cautions)])
        _more(len(partings) - PRINTED_VERDICTS, "verdicts of proofs")

    def lineups(self, lineups: Sequence[Lineup]) -> None:
        shown = lineups[: fitting(len(own.rows) for own in lineups)]
        for own in shown:
            self._table(f"Side by side: {own.title}", own.table())
            self._remarks([own.untested, significance([own], "*")])
        _more(len(lineups) - len(shown), "tables of models side by side")

    def panels(self, panels: Sequence[Panel]) -> None:
        shown = panels[: fitting(len(own.rows) for own in panels)]
        for panel in shown:
            self._table(panel.title, panel_text(panel))
            self._remarks(panel.notes)
        _more(len(panels) - len(shown), "tables")
        if any(len(row.cells) > 1 for panel in shown for row in panel.rows):
            print("\n± is Student's 95% interval over the seeds.")

    def warnings(self, warnings: Iterable[str]) -> None:
        for warning in self._new(warnings):
            print(f"Warning: {warning}")

    def status(self, cells: Sequence[CellResult]) -> None:
        for error, names in failures(cells).items():
            more = f" and {len(names) - NAMED_CELLS:,} more" * (len(names) > NAMED_CELLS)
            print(f"Failed: {', '.join(names[:NAMED_CELLS])}{more}: {error}")
        print(f"Cells: {status_line(cells)}.")

    def _new(self, sentences: Iterable[str]) -> list[str]:
        new = [own for own in dict.fromkeys(sentences) if own and own not in self._said]
        self._said.update(new)
        return new

    def _table(self, title: str, table: TextTable) -> None:
        print()
        Console(width=None if sys.stdout.isatty() else PIPED_WIDTH).print(
            table.for_the_terminal(title)
        )
        if table.shared:
            print(_wrapped(table.shared))

    def _remarks(self, remarks: Iterable[str]) -> None:
        for remark in self._new(remarks):
            print(_wrapped(remark))

    def _paragraph(self, subject: str, sentences: Sequence[str]) -> None:
        print(f"\n{subject}", _wrapped(" ".join(sentences)), sep="\n")


def fitting(sizes: Iterable[int]) -> int:
    """How many tables of these sizes are printed."""
    return sum(total <= PRINTED_ROWS for total in accumulate(sizes))


def _more(count: int, things: str) -> None:
    if count > 0:
        print(f"\nThe page has {count:,} more {things}.")


def _wrapped(text: str) -> str:
    return textwrap.fill(text, min(100, Console().width)) if sys.stdout.isatty() else text
