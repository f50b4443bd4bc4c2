"""`report.html`: one page that needs no other file, no script and no network."""

import base64
import io
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from pcbench.errors import StoredFileError
from pcbench.report.overview.band_chart import draw_bands
from pcbench.report.overview.bands import Bands
from pcbench.report.overview.changes import Changes
from pcbench.report.overview.charts import charts, lineup_charts
from pcbench.report.overview.choices import Choices
from pcbench.report.overview.comparison import Panel
from pcbench.report.overview.drawing import AREA_OPACITY, draw
from pcbench.report.overview.lineups import Lineup, significance
from pcbench.report.overview.parting import Parting
from pcbench.report.overview.table import panel_text
from pcbench.report.overview.transfer import Matrix
from pcbench.report.overview.verdicts import Verdict
from pcbench.report.warnings import Doubt
from pcbench.results.cells import CellResult, failures, status_line
from pcbench.results.samples import read_samples

EXAMPLES = 8
GUTTER = 170  # the grey between two images
ROWS_WITH_EXAMPLES = 100  # each one means reading a samples file


class Opening(NamedTuple):
    """What comes before the panels."""

    choices: list[Choices]
    verdicts: list[Verdict]
    unanswered: list[str]
    changes: list[Changes]
    partings: list[Parting]
    lineups: list[Lineup]


def save_page(
    root: Path,
    cells: list[CellResult],
    opening: Opening,
    panels: list[Panel],
    doubts: list[Doubt],
    matrices: list[Matrix],
    bands: list[Bands],
    notes: list[str],
    path: Path,
) -> None:
    pictured = [row for panel in panels for row in panel.rows if _has_images(row.cells[0])]
    examples = {}
    for row in pictured[:ROWS_WITH_EXAMPLES]:
        try:
            examples[id(row)] = _examples(row.cells[0])
        except StoredFileError as error:
            notes = [*notes, str(error)]
    sections = [
        {
            "panel": panel,
            "data": _data(panel),
            "text": panel_text(panel, page=True),
            "charts": list(charts(panel)),
            "bands": [own for own in bands if own.panel is panel],
            "matrices": [matrix for matrix in matrices if matrix.panel is panel],
            "warnings": _doubts_about(panel, doubts),
            "examples": [(r, examples[id(r)]) for r in panel.rows if examples.get(id(r))],
        }
        for panel in panels
    ]
    environment = Environment(
        loader=PackageLoader(__package__, ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.tests["finite"] = math.isfinite
    page = environment.get_template("page.html").render(
        name=root.resolve().name,
        status=status_line(cells),
        failures=failures(cells),
        notes=[own for own in dict.fromkeys(notes) if all(own != doubt.text for doubt in doubts)],
        pending=[cell.folder.name for cell in cells if cell.status == "pending"],
        opening=opening,
        sections=sections,
        doubts=doubts,
        lineup_charts=lineup_charts,
        significance=significance,
        draw=draw,
        draw_bands=draw_bands,
        area_opacity=AREA_OPACITY,
        examples_cut=len(pictured) > ROWS_WITH_EXAMPLES and ROWS_WITH_EXAMPLES,
    )
    path.write_text(page, encoding="utf-8")


def _doubts_about(panel: Panel, doubts: list[Doubt]) -> dict[int, list[str]]:
    """The modes that each concerns, by its number on the page."""
    folders = [
        (row.mode, {own.folder for cell in row.cells for own in cell.joins or [cell]})
        for row in panel.rows
    ]
    modes = ([mode for mode, own in folders if own & doubt.folders] for doubt in doubts)
    return {number: list(dict.fromkeys(own)) for number, own in enumerate(modes, 1) if own}


def _data(panel: Panel) -> str:
    """Empty unless all rows had data of one size."""
    keys = ("features", "train_rows", "valid_rows", "test_rows")
    sizes, *others = {tuple(map(row.cells[0].provenance.get, keys)) for row in panel.rows}
    if others or None in sizes:
        return ""
    return "{:,} features; {:,} training, {:,} validation and {:,} test rows.".format(*sizes)


def _has_images(cell: CellResult) -> bool:
    return bool(cell.provenance.get("image_shape") and cell.samples_path)


def _examples(cell: CellResult) -> str:
    """Evenly spaced rows of the samples file, above their attacked versions."""
    assert cell.samples_path is not None
    x, x_adv = read_samples(cell.samples_path, "x", "x_adv").values()
    if np.array_equal(x, x_adv, equal_nan=True):  # no rows, or an attack on the weights
        return ""
    chosen = np.linspace(0, len(x) - 1, min(EXAMPLES, len(x))).astype(int)
    shape = cell.provenance["image_shape"]
    levels = np.interp([x[chosen], x_adv[chosen]], (np.nanmin(x), np.nanmax(x)), (0, 255))
    levels = np.nan_to_num(levels, nan=GUTTER).astype(np.uint8)
    tiles = [
        [np.pad(image.reshape(shape), (0, 1), constant_values=GUTTER) for image in images]
        for images in levels
    ]
    file = io.BytesIO()
    Image.fromarray(np.block(tiles)[:-1, :-1]).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()
