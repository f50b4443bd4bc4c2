"""`report.html`: one page that needs no other file, no script and no network."""

import base64
import io
import math
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from pcbench.errors import StoredFileError
from pcbench.report.cells import CellReport, status_line
from pcbench.report.charts import charts
from pcbench.report.comparison import Panel, Row
from pcbench.report.samples import read_samples
from pcbench.report.style import MODE_COLOURS
from pcbench.report.table import panel_text
from pcbench.report.transfer import Matrix
from pcbench.report.warnings import condensed

EXAMPLES = 8
GUTTER = 170  # the grey between two images
ROWS_WITH_EXAMPLES = 100  # each one means reading a samples file


@dataclass(frozen=True)
class Examples:
    row: Row
    png: str  # base64


def save_page(
    root: Path,
    cells: list[CellReport],
    panels: list[Panel],
    warnings: dict[Path, list[str]],
    matrices: list[Matrix],
    notes: list[str],
    path: Path,
) -> None:
    failures = defaultdict(list)
    for cell in cells:
        if cell.status == "failed":
            failures[cell.error].append(cell.folder.name)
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
            "text": panel_text(panel),
            "charts": list(charts(panel)),
            "matrices": [matrix for matrix in matrices if matrix.panel is panel],
            "warnings": _warnings(panel, warnings),
            "examples": [Examples(r, examples[id(r)]) for r in panel.rows if examples.get(id(r))],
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
        failures=failures,
        notes=list(dict.fromkeys(notes)),
        pending=[cell.folder.name for cell in cells if cell.status == "pending"],
        sections=sections,
        colours=defaultdict(lambda: "black", MODE_COLOURS),
        examples_cut=len(pictured) > ROWS_WITH_EXAMPLES and ROWS_WITH_EXAMPLES,
    )
    path.write_text(page, encoding="utf-8")


def _warnings(panel: Panel, warnings: dict[Path, list[str]]) -> list[str]:
    by_mode: dict[str, list[str]] = defaultdict(list)
    for row in panel.rows:
        cells = (cell for cell in row.cells if not cell.joins)
        by_mode[row.mode] += [own for cell in cells for own in warnings.get(cell.folder, ())]
    return [f"{mode}. {text}" for mode, own in by_mode.items() for text in condensed(own)]


def _data(panel: Panel) -> str:
    """Empty unless all rows had data of one size."""
    keys = ("features", "train_rows", "valid_rows", "test_rows")
    records = (row.cells[0].record for row in panel.rows)
    sizes, *others = {tuple(map(record.provenance.get, keys)) for record in records if record}
    if others or None in sizes:
        return ""
    return "{:,} features; {:,} training, {:,} validation and {:,} test rows.".format(*sizes)


def _has_images(cell: CellReport) -> bool:
    return bool(cell.record and cell.record.provenance.get("image_shape") and cell.samples_path)


def _examples(cell: CellReport) -> str:
    """Evenly spaced rows of the samples file, above their attacked versions."""
    assert cell.record is not None
    assert cell.samples_path is not None
    x, x_adv = read_samples(cell.samples_path, "x", "x_adv").values()
    if not len(x):
        return ""
    chosen = np.linspace(0, len(x) - 1, min(EXAMPLES, len(x))).astype(int)
    shape = cell.record.provenance["image_shape"]
    levels = np.interp([x[chosen], x_adv[chosen]], (np.nanmin(x), np.nanmax(x)), (0, 255))
    levels = np.nan_to_num(levels, nan=GUTTER).astype(np.uint8)
    tiles = [
        [np.pad(image.reshape(shape), (0, 1), constant_values=GUTTER) for image in images]
        for images in levels
    ]
    file = io.BytesIO()
    Image.fromarray(np.block(tiles)[:-1, :-1]).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()
