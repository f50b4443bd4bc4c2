"""`pcbench-report DIR`: compare the modes of a sweep."""

import argparse
import sys
from pathlib import Path

from rich.console import Console

from pcbench.errors import PcbenchError
from pcbench.report.comparison import panels, read_records
from pcbench.report.table import panel_table

FIGURE_FILE = "comparison.png"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("pcbench-report", description="Compare the modes of a sweep.")
    parser.add_argument("folder", type=Path, help=f"a sweep's folder; {FIGURE_FILE} is saved there")
    try:
        report(parser.parse_args(arguments).folder)
    except (PcbenchError, OSError) as error:
        sys.exit(f"error: {error}")


def report(folder: Path) -> None:
    records = read_records(folder)
    comparison = panels(list(records.values()))
    print()
    for panel in comparison:
        Console().print(panel_table(panel))
    for path, record in records.items():
        if record.status != "ok":
            print(f"Failed: {path.name}: {record.error}")
        for warning in record.warnings:
            print(f"Warning: {path.name}: {warning}")
    if comparison:
        from pcbench.report.figure import save_comparison  # matplotlib is slow to import

        save_comparison(comparison, folder / FIGURE_FILE)
        print(f"Figure: {folder / FIGURE_FILE}")
