"""`pcbench-store`: what the store holds, and the removal of what no record points to."""

import argparse
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pcbench.errors import PcbenchError, exit_on_error
from pcbench.results.record import LAST_GOOD_FILE, RECORD_FILE, Record
from pcbench.sweep.store import (
    DEFAULT_ROOT,
    MANIFEST,
    MODEL_FILE,
    SAMPLES_FILE,
    TRAINING_FILE,
    Store,
)

# A result is made after its model, so in this order a listing never has the one without the other.
KINDS = ("results", "models", "scores", "layouts", "unfinished", "drafts")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("pcbench-store", description="Show or prune the store.")
    default = os.environ.get("PCBENCH_STORE") or DEFAULT_ROOT
    parser.add_argument("--store", type=Path, default=default, help="default: %(default)s")
    parser.add_argument(
        "--keep", type=Path, nargs="+", metavar="FOLDER", help="list what no record there needs"
    )
    parser.add_argument("--delete", action="store_true", help="and then delete what is listed")
    chosen = parser.parse_args(arguments)
    if chosen.delete and not chosen.keep:
        parser.error("--delete needs --keep, with the folders whose records are to stay whole")
    store = Store(chosen.store.expanduser())
    with exit_on_error():
        if not any((store.root / kind).is_dir() for kind in KINDS):
            raise PcbenchError(f"{store.root} is not a store. Name one with --store.")
        if chosen.keep:
            prune(store, [folder.expanduser() for folder in chosen.keep], chosen.delete)
        else:
            _show(_entries(store))


def prune(store: Store, folders: Sequence[Path], delete: bool) -> None:
    with store.unpruned():  # no sweep begins meanwhile; one that ends has written its records
        claims = [_read(path) for path in store.root.glob("claims/[!.]*")]
        claims = [own for own in claims if own and (store.root.resolve() / own["sweep"]).exists()]
        wanted = {*_recorded(folders), *(model for own in claims for model in own["models"])}
        unused = _unused(_entries(store), wanted, claims)
        _show(unused, every_line=True)
        for sweep in sorted({(store.root.resolve() / own["sweep"]).resolve() for own in claims}):
            print(f"{sweep} is running or unfinished, so what it needs stays.")
        for entry in unused if delete else ():
            # Out of sight in one step, so that nobody meets half an entry.
            shutil.rmtree(entry.rename(entry.with_name(f".{uuid.uuid4().hex}")))
    if unused:
        print("Deleted." if delete else "Nothing was deleted. Add --delete to remove these.")


def _entries(store: Store) -> list[Path]:
    return [path for kind in KINDS for path in sorted(store.root.glob(f"{kind}/*/"))]


def _recorded(folders: Sequence[Path]) -> Iterator[str]:
    """The keys in all records, also superseded ones. One that cannot be read stops the pruning."""
    for root in folders:
        paths, seen = [], set()
        for name, subfolders, files in os.walk(root, onerror=_unless_gone, followlinks=True):
            again = os.path.realpath(name) in seen
            seen.add(os.path.realpath(name))
            subfolders[:] = [] if again else subfolders
            paths += [Path(name, file) for file in files if file in (RECORD_FILE, LAST_GOOD_FILE)]
        if not paths:
            raise PcbenchError(f"There is no {RECORD_FILE} under {root}. Name a sweep's folder.")
        for record in map(Record.read, paths):
            yield from (record.provenance.get(own, "") for own in ("result_key", "validation_key"))
            yield from (Path(p).parent.name for p in (record.model_path, record.samples_path) if p)


def _unused(entries: list[Path], wanted: set[str], claims: list[Any]) -> list[Path]:
    """Besides what is wanted, a rerun needs the results that are transferred from, and their
    models. A claimed model keeps all its results."""
    about = {entry: _read(entry / MANIFEST) or {"identity": {}, "sha256": {}} for entry in entries}

    def values(part: str, name: str, keys: set[str]) -> set[str]:
        return {own[part].get(name) for e, own in about.items() if e.name in keys} - {None}

    def having(part: str, name: str, allowed: set[str], kind: str) -> set[str]:
        own_kind = (entry for entry in entries if entry.parent.name == kind)
        return {entry.name for entry in own_kind if about[entry][part].get(name) in allowed}

    claimed = values("sha256", MODEL_FILE, {model for own in claims for model in own["models"]})
    kept = wanted | having("identity", "model", claimed, "results")
    kept |= having("sha256", SAMPLES_FILE, values("identity", "transfer", kept), "results")
    results = kept & {entry.name for entry in entries if entry.parent.name == "results"}
    kept |= having("sha256", MODEL_FILE, values("identity", "model", results), "models")
    kept |= having("identity", "model", values("sha256", MODEL_FILE, kept), "scores")
    kept |= having("identity", "data", values("identity", "data", kept), "layouts")
    removable = KINDS[:2] if claims else KINDS  # the others do not say whose work they are
    return [e for e in entries if e.name not in kept and e.parent.name in removable]


def _show(entries: list[Path], every_line: bool = False) -> None:
    sizes = {entry: _size(entry) for entry in entries}
    for entry, size in sizes.items():
        if every_line or entry.parent.name == "models":
            label = (_read(entry / TRAINING_FILE) or {}).get("label", "")
            print(f"{entry.parent.name + '/' + entry.name:44}{size / 1e6:9.2f} MB  {label}")
    for kind in KINDS:
        own = [size for entry, size in sizes.items() if entry.parent.name == kind]
        print(f"{kind:11}{len(own):6,} entries {sum(own) / 1e6:10,.1f} MB")


def _size(entry: Path) -> int:
    try:
        return sum(path.stat().st_size for path in entry.rglob("*") if path.is_file())
    except FileNotFoundError:  # a running task has finished it
        return 0


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def _unless_gone(error: OSError) -> None:
    """A running sweep's drafts come and go, and the store may lie in a folder that is searched."""
    if not isinstance(error, FileNotFoundError):
        raise error
