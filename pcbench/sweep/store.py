"""A folder of models and results, each filed under the hash of what determines it."""

import hashlib
import json
import logging
import shutil
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pcbench.sweep.fingerprint import digest

MANIFEST = "entry.json"

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Entry:
    folder: Path
    identity: Mapping[str, Any]
    checksums: dict[str, str]  # by file name
    reused: bool

    def read_json(self, name: str) -> Any:
        return json.loads((self.folder / name).read_bytes())


@dataclass(frozen=True)
class Store:
    root: Path

    def obtain(self, kind: str, identity: Mapping[str, Any], make: Callable[[Path], None]) -> Entry:
        """The entry for `identity`. If there is no intact one, `make` fills an empty folder,
        which becomes the entry in a single rename."""
        folder = self.root / kind / digest(identity)[:32]
        if folder.exists():
            if checksums := _intact_checksums(folder):
                return Entry(folder, identity, checksums, reused=True)
            log.warning("The store's entry %s is damaged. Making it again.", folder)
            shutil.rmtree(folder)
        draft = self.root / "drafts" / uuid.uuid4().hex
        draft.mkdir(parents=True)
        folder.parent.mkdir(exist_ok=True)
        try:
            make(draft)
            checksums = {path.name: _checksum(path) for path in sorted(draft.iterdir())}
            manifest = {"identity": identity, "sha256": checksums}
            (draft / MANIFEST).write_text(json.dumps(manifest, indent=2))
            try:
                draft.rename(folder)
            except OSError:
                # Another process may have finished the same entry first. Then its copy stands.
                checksums = _intact_checksums(folder)
                if not checksums:
                    raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return Entry(folder, identity, checksums, reused=False)


def _intact_checksums(folder: Path) -> dict[str, str]:
    """The checksums of an entry's files, or nothing if it is absent or damaged."""
    try:
        expected: dict[str, str] = json.loads((folder / MANIFEST).read_bytes())["sha256"]
        actual = {name: _checksum(folder / name) for name in expected}
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return {}
    return actual if actual == expected else {}


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
