"""Numbers and tables as text, for the terminal, the page and LaTeX."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from rich import box
from rich.console import JustifyMethod
from rich.table import Table
from rich.text import Text

from pcbench.report.statistics import Estimate


class TextTable(NamedTuple):
    headings: list[str]  # a line break shows where one may wrap
    rows: list[list[str]]
    labels: int  # how many of the first columns are words
    colours: Sequence[str] = ()  # of each row's mode
    bold: frozenset[tuple[int, int]] = frozenset()  # row and column
    shared: str = ""  # what holds for all rows, and so has no column

    def without_empty_labels(self) -> "TextTable":
        places = range(len(self.headings))
        return self._only(
            [at for at in places if at >= self.labels or any(r[at] for r in self.rows)]
        )

    def in_parts(self, width: int) -> list["TextTable"]:
        """As few as fit that many letters, each with the labels. Words wrap, and figures do not."""
        needs = [
            2 + max(map(len, [*heading.split(), *self._unbroken(at), ""]))
            for at, heading in enumerate(self.headings)
        ]
        places, room = range(self.labels, len(needs)), width - sum(needs[: self.labels])
        for count in range(1, len(places) + 1):
            size = math.ceil(len(places) / count)
            parts = [places[at : at + size] for at in range(0, len(places), size)]
            if all(sum(needs[at] for at in part) <= room for part in parts):
                return [self._only([*range(self.labels), *part]) for part in parts]
        return [self]

    def _unbroken(self, at: int) -> list[str]:
        entries = [row[at] for row in self.rows]
        return " ".join(entries).split() if at < self.labels else entries

    def _only(self, kept: list[int]) -> "TextTable":
        return self._replace(
            headings=[self.headings[at] for at in kept],
            rows=[[row[at] for at in kept] for row in self.rows],
            labels=sum(at < self.labels for at in kept),
            bold=frozenset((row, kept.index(at)) for row, at in self.bold if at in kept),
        )

    def for_the_terminal(self, title: str) -> Table:
        """A star stands for bold, which a pipe would lose."""
        table = Table(
            title=Text(title, "bold"),
            title_justify="left",
            box=box.SIMPLE_HEAD,
            collapse_padding=True,
            min_width=min(len(title), 80),
        )
        for position, heading in enumerate(self.headings):
            side: JustifyMethod = "left" if position < self.labels else "right"
            table.add_column(Text(heading), justify=side, overflow="fold", no_wrap=position == 0)
        for number, row in enumerate(self.rows):
            marked = ((entry, (number, at) in self.bold) for at, entry in enumerate(row))
            table.add_row(*(Text("*" * bold + entry, "bold" * bold) for entry, bold in marked))
        return table


def number(value: float, decimals: int) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    return f"{value:z.{decimals}f}"


def with_interval(estimate: Estimate | None, decimals: int) -> str:
    if estimate is None:
        return "-"
    spread = decimals and 0 < estimate.margin < math.inf
    return number(estimate.mean, decimals) + f" ±{estimate.margin:.{decimals}f}" * bool(spread)
