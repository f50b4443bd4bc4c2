"""`pcbench-report DIR`: the status of a sweep, and the comparison of its modes."""

import argparse
import sys
import textwrap
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path

from rich.console import Console

from pcbench.errors import exit_on_error
from pcbench.report.overview.bands import bands_in
from pcbench.report.overview.comparison import Panel, panels
from pcbench.report.overview.contests import contests
from pcbench.report.overview.parting import Parting, partings_of
from pcbench.report.overview.table import panel_table
from pcbench.report.overview.verdicts import Verdict, verdicts
from pcbench.report.studies.outputs import OUTPUTS, build_output
from pcbench.report.studies.study import Study
from pcbench.report.warnings import condensed, truncated_samples, warnings_of
from pcbench.results.best_attack import best_attacks
from pcbench.results.cells import CellResult, failures, read_cells, status_line
from pcbench.results.manifest import MANIFEST_FILE, Manifest
from pcbench.runtime import plugins
from pcbench.runtime.threads import share_the_cores

FIGURE_FILE, TRANSFER_FILE, COLUMNS_FILE = "comparison.png", "transfer.csv", "columns.csv"
# Beyond these, only the page and the CSV files have everything.
PRINTED_ROWS = 300
PRINTED_VERDICTS = 6
DRAWN_PANELS = 24
NAMED_CELLS = 20
PIPED_WIDTH = 160


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("pcbench-report", description="Compare the modes of a sweep.")
    parser.add_argument("folder", type=Path, help="a sweep's folder; the output is saved there")
    parser.add_argument("--config-dir", help="the folder of your own model classes, if any")
    chosen = parser.parse_args(arguments)
    share_the_cores()
    if chosen.config_dir:
        plugins.use_folder(chosen.config_dir)
    with exit_on_error():
        report(chosen.folder)


def report(folder: Path) -> None:
    from pcbench.report.overview import changes, figure, page, tidy, transfer  # slow to import

    cells = read_cells(folder)
    joined, left_out = best_attacks(cells)
    comparison, warnings = panels([*joined, *cells]), warnings_of(cells)
    saved = [folder / name for name in ("report.html", "results.csv", "summary.csv")]
    matrices, notes = transfer.transfer_matrices(comparison)
    is_study = (folder / MANIFEST_FILE).exists() and Manifest.read(folder).experiment in OUTPUTS
    rivals = [] if is_study else contests(comparison)  # a study has tests of its own
    answers, unanswered = verdicts(rivals, cells, warnings)
    changed, unseen = changes.changes_in(rivals)
    bands = bands_in(comparison)
    partings = partings_of(bands, warnings)
    notes = list(dict.fromkeys([*truncated_samples(cells), *left_out, *notes, *unseen]))
    opening = page.Opening(answers, unanswered, changed, partings)
    page.save_page(folder, cells, opening, comparison, warnings, matrices, bands, notes, saved[0])
    tidy.save_csv(tidy.cell_table(cells, folder), saved[1])
    tidy.save_csv(tidy.summary_table(comparison), saved[2])
    (folder / TRANSFER_FILE).unlink(missing_ok=True)
    if matrices:
        saved.append(folder / TRANSFER_FILE)
        tidy.save_csv(transfer.transfer_table(matrices), saved[-1])
    (folder / COLUMNS_FILE).unlink(missing_ok=True)
    if changed:
        saved.append(folder / COLUMNS_FILE)
        tidy.save_csv(tidy.column_table(changed), saved[-1])

    if is_study:
        saved += build_output(Study.read(folder, cells))
    else:
        _print_verdicts(answers, unanswered)
        _print_partings(partings)
        totals = accumulate(len(panel.rows) for panel in comparison)
        fitting = sum(total <= PRINTED_ROWS for total in totals)
        _print_comparison(comparison[:fitting], len(comparison) - fitting, warnings)
        (folder / FIGURE_FILE).unlink(missing_ok=True)
        if 0 < fitting == len(comparison) <= DRAWN_PANELS:
            saved.append(folder / FIGURE_FILE)
            figure.save_comparison(comparison, bands, saved[-1])
    for note in notes:
        print(f"Warning: {note}")
    _print_status(cells)
    print("Saved", *saved, sep="\n  ")


def _print_verdicts(answers: list[Verdict], unanswered: list[str]) -> None:
    for verdict in answers[:PRINTED_VERDICTS]:
        print(f"\n{verdict.subject}", _wrapped(" ".join(verdict.sentences)), sep="\n")
    if len(answers) > PRINTED_VERDICTS:
        print(f"\nThe page has {len(answers) - PRINTED_VERDICTS:,} more verdicts.")
    for reason in unanswered:
        print(f"\n{_wrapped(reason)}")


def _print_partings(partings: list[Parting]) -> None:
    for own in partings[:PRINTED_VERDICTS]:
        print(f"\n{own.subject}", _wrapped(" ".join([*own.answers, *own.cautions])), sep="\n")
    if len(partings) > PRINTED_VERDICTS:
        print(f"\nThe page has {len(partings) - PRINTED_VERDICTS:,} more verdicts of proofs.")


def _wrapped(text: str) -> str:
    return textwrap.fill(text, min(100, Console().width)) if sys.stdout.isatty() else text


def _print_comparison(
    shown: list[Panel], left_out: int, warnings: Mapping[Path, list[str]]
) -> None:
    print()
    for panel in shown:
        Console(width=None if sys.stdout.isatty() else PIPED_WIDTH).print(panel_table(panel))
        for note in panel.notes:
            print(f"{note}\n")
    if left_out:
        print(f"The page has {left_out:,} more tables.")
    if any(len(row.cells) > 1 for panel in shown for row in panel.rows):
        print("± is Student's 95% interval over the seeds.")
    if len(warnings) > NAMED_CELLS:
        lines = condensed(warning for own in warnings.values() for warning in own)
    else:
        lines = [f"{path.name}: {warning}" for path, own in warnings.items() for warning in own]
    for line in lines:
        print(f"Warning: {line}")


def _print_status(cells: list[CellResult]) -> None:
    for error, names in failures(cells).items():
        more = f" and {len(names) - NAMED_CELLS:,} more" * (len(names) > NAMED_CELLS)
        print(f"Failed: {', '.join(names[:NAMED_CELLS])}{more}: {error}")
    print(f"Cells: {status_line(cells)}.")
