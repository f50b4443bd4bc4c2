"""`pcbench-report DIR`: the status of a sweep, and the comparison of its models and modes."""

import argparse
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path

from pcbench.errors import exit_on_error
from pcbench.report.overview.bands import bands_in
from pcbench.report.overview.choices import choices_in
from pcbench.report.overview.comparison import panels
from pcbench.report.overview.contests import contests
from pcbench.report.overview.latex import save_latex
from pcbench.report.overview.lineups import lineups
from pcbench.report.overview.parting import partings_of
from pcbench.report.overview.terminal import Terminal, fitting
from pcbench.report.overview.verdicts import verdicts
from pcbench.report.selection import tune
from pcbench.report.studies.outputs import OUTPUTS, build_output
from pcbench.report.studies.study import Study
from pcbench.report.warnings import gathered, truncated_samples, warnings_of
from pcbench.results.best_attack import best_attacks
from pcbench.results.cells import read_cells
from pcbench.results.manifest import MANIFEST_FILE, Manifest
from pcbench.results.tuning import checked_metric
from pcbench.runtime import plugins
from pcbench.runtime.threads import share_the_cores

DRAWN_PANELS = 24  # in the PNG file
DRAWN_PAGES = 30  # in the PDF file; each takes a tenth of a second


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        "pcbench-report", description="Compare the models and modes of a sweep."
    )
    parser.add_argument("folder", type=Path, help="a sweep's folder; the output is saved there")
    parser.add_argument("--config-dir", help="the folder of your own model classes, if any")
    parser.add_argument(
        "--select", metavar="valid/METRIC", help="choose settings by this; default: the sweep's"
    )
    chosen = parser.parse_args(arguments)
    share_the_cores()
    if chosen.config_dir:
        plugins.use_folder(chosen.config_dir)
    with exit_on_error():
        report(chosen.folder, checked_metric(chosen.select))


def report(folder: Path, select: str | None = None) -> None:
    from pcbench.report.overview import changes, figure, page, tidy, transfer  # slow to import

    tuning = tune(read_cells(folder), select)
    cells = tuning.cells
    joined, left_out = best_attacks(tuning.reported)
    comparison, warnings = panels([*joined, *tuning.reported]), warnings_of(cells)
    side_by_side = lineups(comparison)
    matrices, notes = transfer.transfer_matrices(comparison)
    is_study = (folder / MANIFEST_FILE).exists() and Manifest.read(folder).experiment in OUTPUTS
    # A study has tests of its own, and varies settings in order to show them all.
    choices = choices_in([own for own in tuning.grids if own.metric or not is_study])
    rivals = [] if is_study else contests(comparison)
    answers, unanswered = verdicts(rivals, cells, warnings)
    changed, unseen = changes.changes_in(rivals)
    bands = bands_in(comparison)
    partings = partings_of(bands, warnings)
    few = fitting(len(panel.rows) for panel in comparison) == len(comparison) <= DRAWN_PANELS
    charts = figure.plates(side_by_side, comparison, bands)
    plates = list(charts if few else islice(charts, DRAWN_PAGES + 1))
    cut = [f"comparison.pdf has the first {DRAWN_PAGES} charts. Report on a smaller folder."]
    notes = [*tuning.notes, *truncated_samples(cells), *left_out, *notes, *unseen]
    notes += cut * (len(plates) > DRAWN_PAGES)
    doubts = [own for own in gathered(cells, warnings) if own.text not in notes]
    several = [own for own in side_by_side if own.several_models]
    opening = page.Opening(choices, answers, unanswered, changed, partings, several)
    saved = []

    def save(name: str, wanted: object, write: Callable[[Path], None]) -> None:
        (folder / name).unlink(missing_ok=True)  # it may be an earlier report's
        if wanted:
            write(folder / name)
            saved.append(folder / name)

    content = folder, cells, opening, comparison, doubts, matrices, bands, notes
    save("report.html", True, lambda path: page.save_page(*content, path))
    for name, wanted, table in (
        ("results.csv", True, tidy.cell_table(cells, folder)),
        ("summary.csv", True, tidy.summary_table(comparison)),
        ("validation.csv", choices, tidy.validation_table(choices)),
        ("transfer.csv", matrices, transfer.transfer_table(matrices)),
        ("columns.csv", changed, tidy.column_table(changed)),
    ):
        save(name, wanted, partial(tidy.save_csv, table))
    save("comparison.tex", side_by_side, partial(save_latex, side_by_side, tuning.grids))
    save("comparison.pdf", plates, partial(figure.save_pages, plates[:DRAWN_PAGES]))

    terminal = Terminal()
    if is_study:
        saved += build_output(Study.read(folder, cells))
    else:
        terminal.choices(choices)
        terminal.verdicts(answers, unanswered)
        terminal.partings(partings)
        terminal.lineups(several)
        terminal.panels(comparison)
        terminal.warnings(map(str, doubts))
        save("comparison.png", few and plates, partial(figure.save_picture, plates))
    terminal.warnings(notes)
    terminal.status(cells)
    print("Saved", *saved, sep="\n  ")
