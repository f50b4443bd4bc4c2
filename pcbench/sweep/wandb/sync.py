"""`pcbench-sync`: upload the W&B runs that have ended and are not uploaded yet.

`wandb sync` alone takes a run in progress for a failed one. After an upload that failed it still
marks the run as synced and exits with 0, so we read what it prints, and keep a mark of our own.
"""

import argparse
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from pcbench.errors import PcbenchError, exit_on_error
from pcbench.sweep.wandb.state import STATE_FILE, State

MARK = "pcbench-uploaded"
BATCH = 100  # runs for one call; an interruption repeats no more than these
ATTEMPTS = 2


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("pcbench-sync", description="Upload finished runs to W&B.")
    parser.add_argument("folder", nargs="?", type=Path, default="multirun", help="(%(default)s)")
    parser.add_argument("--online", action="store_true", help="also those that were streamed")
    chosen = parser.parse_args(arguments)
    with exit_on_error():
        sync(chosen.folder.expanduser(), chosen.online)


def sync(folder: Path, online: bool) -> None:
    if not folder.is_dir():
        raise PcbenchError(f"{folder} is not a folder.")
    runs, unfinished = _due(folder, online)
    failed: list[Path] = []
    for at in range(0, len(runs), BATCH):
        batch = runs[at : at + BATCH]
        for _ in range(ATTEMPTS):
            batch = batch and _upload(batch, folder)
        failed += batch
    print(f"Runs uploaded: {len(runs) - len(failed)}. Unfinished, and left alone: {unfinished}.")
    if failed:
        raise PcbenchError(
            f"{len(failed)} of {len(runs)} uploads failed. The same command tries them again."
        )


def _due(folder: Path, online: bool) -> tuple[list[Path], int]:
    """Also counts the unfinished runs."""
    due, unfinished = [], 0
    for path in sorted(folder.rglob(STATE_FILE)):
        try:
            runs = State.read(path).runs_in(path.parent)
            stage = State.read(path).stage  # afterwards, in case a new attempt has just begun
        except (ValueError, TypeError):
            print(f"Skipping the damaged {path}.", file=sys.stderr)
            continue
        if stage == "unfinished":
            unfinished += bool(runs)
            continue
        for run in runs:
            wanted = online or stage == "on_disk" or run.name.startswith("offline-")
            if wanted and not (run / MARK).exists():
                due.append(run)
    return due, unfinished


def _upload(runs: list[Path], folder: Path) -> list[Path]:
    """Returns those that failed."""
    for mark in (mark for run in runs for mark in run.glob("*.wandb.synced")):
        mark.unlink()
    command = [sys.executable, "-m", "wandb", "sync", "--include-online"]
    command += [str(run.absolute()) for run in runs]
    settings = {"WANDB_SILENT": "false", "WANDB_QUIET": "false", "WANDB_DIR": str(folder)}
    environment = {"WANDB_ERROR_REPORTING": "false", **os.environ, **settings}
    errors = []
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as wandb:
        for line in wandb.stderr or ():
            print(line, end="", file=sys.stderr)
            errors += [line] * ("ERROR" in line)
    named = {run for run in runs if any(_names(line, run) for line in errors)}
    # An error that names no run may concern any.
    sound = not wandb.returncode and all(any(_names(e, run) for run in runs) for e in errors)
    done = {run for run in runs if sound and run not in named and any(run.glob("*.wandb.synced"))}
    for run in done:
        with suppress(FileNotFoundError):  # a new attempt has replaced it
            (run / MARK).touch()
    return [run for run in runs if run not in done]


def _names(line: str, run: Path) -> bool:
    return run.name.rpartition("-")[2] in line
