"""`pcbench-report DIR`: compare the modes of a sweep."""

import argparse
import sys
from pathlib import Path

from rich.console import Console

from pcbench.errors import PcbenchError
from pcbench.manifest import MANIFEST_FILE, Manifest
from pcbench.report.comparison import panels, read_records
from pcbench.report.outputs import OUTPUTS, build_output
from pcbench.report.table import panel_table

FIGURE_FILE = "comparison.png"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("pcbench-report", description="Compare the modes of a sweep.")
    parser.add_argument("folder", type=Path, help="a sweep's folder; the output is saved there")
    folder = parser.parse_args(arguments).folder
    try:
        if (folder / MANIFEST_FILE).exists() and Manifest.read(folder).experiment in OUTPUTS:
            build_output(folder)
        else:
            report(folder)
    except (PcbenchError, OSError) as error:
        sys.exit(f"error: {error}")


def report(folder: Path) -> None:
    records = read_records(folder)
    comparison = panels(list(records.values()))
    print()
    for panel in comparison:
        Console().print(panel_table(panel))
        if panel.mixed_code:
            print("Warning: these rows were made by different code or libraries. Rerun them.\n")
    for path, record in records.items():
        if record.status != "ok":
            print(f"Failed: {path.name}: {record.error}")
        for warning in record.warnings:
            print(f"Warning: {path.name}: {warning}")
    if comparison:
        from pcbench.report.figure import save_comparison  # matplotlib is slow to import

        save_comparison(comparison, folder / FIGURE_FILE)
        print(f"Figure: {folder / FIGURE_FILE}")
