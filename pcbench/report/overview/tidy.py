"""A sweep as pandas tables: one row for each cell, or for each mean over seeds."""

import os
from pathlib import Path

import pandas as pd

from pcbench.report.documents import as_spreadsheet_text
from pcbench.report.overview.changes import Changes
from pcbench.report.overview.choices import Choices, apart, setting
from pcbench.report.overview.comparison import Panel, describe
from pcbench.results.cells import AXES, CellResult


def cell_table(cells: list[CellResult], root: Path) -> pd.DataFrame:
    """The axes, the status and the metrics; then each setting that varies, and the folder."""
    settings = pd.DataFrame([cell.settings for cell in cells], dtype=object)
    others = [key for key in settings.columns if key not in AXES and not key.endswith(".name")]
    others = [*others, *(["optimizer.name"] if "optimizer.name" in settings else [])]
    varying = [key for key in others if settings[key].map(repr).nunique() > 1]
    verdicts = [cell.record.beats_majority() if cell.record else None for cell in cells]
    chosen = [cell.chosen for cell in cells]
    parts = [
        settings.reindex(columns=AXES),
        pd.DataFrame({"status": [cell.status for cell in cells]}),
        pd.DataFrame([cell.metrics for cell in cells], dtype=float),
        pd.DataFrame({"beats_majority": verdicts} if set(verdicts) != {None} else {}),
        pd.DataFrame({"chosen": chosen} if set(chosen) != {None} else {}),
        settings[[key for key in varying if "sha256" not in key and not key.endswith(".url")]],
        pd.DataFrame({"error": [cell.error for cell in cells]}),
        pd.DataFrame({"folder": [os.path.relpath(cell.folder, root) for cell in cells]}),
    ]
    return pd.concat(parts, axis=1).infer_objects().astype({"h": "Int64", "seed": "Int64"})


def summary_table(panels: list[Panel]) -> pd.DataFrame:
    axes = [axis for axis in AXES if axis != "seed"]
    lines = [
        [*(row.settings[axis] for axis in axes), row.setting, name, e.count, e.mean, *e.interval]
        for panel in panels
        for row in panel.rows
        for name, e in row.metrics.items()
    ]
    columns = [*axes, "setting", "metric", "seeds", "mean", "low", "high"]
    return pd.DataFrame(lines, columns=columns).astype({"h": "Int64"})


def validation_table(choices: list[Choices]) -> pd.DataFrame:
    lines = [
        [
            *(own.title, grid.question["model"], grid.question["mode"]),
            describe(apart(grid) | setting(grid, candidate)),
            candidate is grid.winner,
            *(name, e.count, e.mean, *e.interval),
        ]
        for own in choices
        for grid in own.grids
        for candidate in grid.candidates
        for name, e in candidate.scores.items()
    ]
    columns = ["table", "model", "mode", "setting", "chosen", "metric", "seeds", "mean"]
    return pd.DataFrame(lines, columns=[*columns, "low", "high"])


def column_table(changed: list[Changes]) -> pd.DataFrame:
    lines = [
        [own.contest.subject, own.attack, leaning.name, leaning.rows, column, kind, share]
        for own in changed
        for leaning in own.leanings
        for column, kind, share in zip(own.columns, own.kinds, leaning.shares, strict=True)
    ]
    return pd.DataFrame(
        lines, columns=["data", "attack", "mode", "rows", "column", "kind", "share"]
    )


def save_csv(table: pd.DataFrame, path: Path) -> None:
    words = table.select_dtypes(exclude="number").map(as_spreadsheet_text)
    table.assign(**{name: words[name] for name in words.columns}).to_csv(path, index=False)
