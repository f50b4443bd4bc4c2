"""Write one table as Markdown, CSV and LaTeX."""

import csv
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

MISSING = "missing"
NOT_APPLICABLE = "n/a"

Entry = str | int | float | None
"""None is a cell that has not finished; NaN is a figure that is not defined."""

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"−": "$-$", "–": "--", "α": r"$\alpha$", "×": r"$\times$"}
    | {"λ": r"$\lambda$", "σ": r"$\sigma$", "ℓ": r"$\ell$", "∞": r"$\infty$", "±": r"$\pm$"}
    | {sign: f"{{{sign}}}" for sign in "[*"}  # the line break before them would take them
)
# pdfLaTeX stops at a letter that its default fonts lack.
_UNPRINTABLE = re.compile("[^ -~À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýÿ]")


@dataclass(frozen=True)
class Document:
    caption: str
    headings: list[str]
    rows: list[list[Entry]]
    decimals: int = 2

    def save(self, stem: Path) -> list[Path]:
        markdown, table, latex = (Path(f"{stem}.{suffix}") for suffix in ("md", "csv", "tex"))
        markdown.write_text(self.markdown(), encoding="utf-8")
        latex.write_text(self.latex(), encoding="utf-8")
        with table.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(map(as_spreadsheet_text, [*self.headings, "notes"]))
            for row in self.rows:
                writer.writerow(map(as_spreadsheet_text, [*map(_spelt_out, row), self.caption]))
        return [markdown, table, latex]

    def markdown(self) -> str:
        rule = ["---" if side == "l" else "--:" for side in self._alignment()]
        lines = (f"| {' | '.join(row)} |" for row in [self.headings, rule, *self._text_rows()])
        return "\n".join([self.caption, "", *lines, ""])

    def latex(self) -> str:
        """Needs the booktabs and graphicx packages."""

        def entries(row: list[str]) -> list[str]:
            return [f"${t}$" if re.fullmatch(r"-\d+\.\d+", t) else escape(t) for t in row]

        rows = list(map(entries, self._text_rows()))
        return latex_table(escape(self.caption), self._alignment(), entries(self.headings), rows)

    def _text_rows(self) -> list[list[str]]:
        def text(entry: Entry) -> str:
            entry = _spelt_out(entry)
            if entry == -math.inf:
                return "−∞"
            return f"{entry:z.{self.decimals}f}" if isinstance(entry, float) else str(entry)

        return [list(map(text, row)) for row in self.rows]

    def _alignment(self) -> str:
        return "".join(
            "l" if isinstance(entry, str) and entry != NOT_APPLICABLE else "r"
            for entry in self.rows[0]
        )


def as_spreadsheet_text(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if formula else value


def _spelt_out(entry: Entry) -> str | int | float:
    if entry is None:
        return MISSING
    return NOT_APPLICABLE if isinstance(entry, float) and math.isnan(entry) else entry


def escape(text: str) -> str:
    """For LaTeX. A sign that it could not set becomes its code point."""
    plain = re.sub(r"\s", " ", text).translate(_LATEX)
    return _UNPRINTABLE.sub(lambda found: f"(U+{ord(found[0]):04X})", plain)


def latex_table(
    caption: str, alignment: str, headings: Sequence[str], rows: Sequence[Sequence[str] | None]
) -> str:
    """Of text that is LaTeX already. None is a rule. A table that is too wide shrinks to fit."""
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{caption}}}",
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        *(r"\midrule" if r is None else " & ".join(r) + r" \\" for r in (headings, None, *rows)),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
