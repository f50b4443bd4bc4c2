"""A folder of models and results, each filed under the hash of what determines it."""

import errno
import hashlib
import json
import logging
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from pcbench.errors import PcbenchError
from pcbench.runtime.atomic import write_json

DEFAULT_ROOT = "multirun/store"
MANIFEST, VALUE_FILE = "entry.json", "value.json"
MODEL_FILE, TRAINING_FILE = "model.pt", "training.json"
OUTCOME_FILE, SAMPLES_FILE = "outcome.json", "samples.npz"
NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)

Identity = Mapping[str, Any]

log = logging.getLogger(__name__)


class BusyError(Exception):
    """Another process is making this entry."""


@dataclass(frozen=True)
class Entry:
    folder: Path
    identity: Identity
    checksums: dict[str, str]  # by file name

    def read_json(self, name: str) -> Any:
        return json.loads((self.folder / name).read_bytes())


@dataclass(frozen=True)
class Store:
    root: Path

    def find(self, kind: str, identity: Identity) -> Entry | None:
        """The entry, if it is there and every file matches its hash."""
        folder = self.root / kind / key(identity)
        try:
            expected: dict[str, str] = json.loads((folder / MANIFEST).read_bytes())["sha256"]
            actual = {name: _checksum(folder / name) for name in expected}
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None
        return Entry(folder, identity, actual) if actual and actual == expected else None

    def obtain(self, kind: str, identity: Identity, make: Callable[[Path], None]) -> Entry:
        """For quick work, which two processes may as well both do. If there is no entry, `make`
        fills an empty folder, which becomes the entry in a single rename."""
        return self.find(kind, identity) or self._make(kind, identity, make, self.root / "drafts")

    def value(self, kind: str, identity: Identity, compute: Callable[[], Any]) -> Any:
        """An entry that is one JSON value."""

        def make(folder: Path) -> None:
            (folder / VALUE_FILE).write_text(json.dumps(compute()))

        return self.obtain(kind, identity, make).read_json(VALUE_FILE)

    def obtain_alone(
        self, kind: str, identity: Identity, make: Callable[[Path, Path], None]
    ) -> Entry:
        """For long work, which raises BusyError rather than wait or be done twice. `make` also
        gets a folder for its progress, which is kept until the entry is complete."""
        with self._lock(identity):
            if entry := self.find(kind, identity):
                return entry
            progress = self.root / "unfinished" / key(identity)
            progress.mkdir(parents=True, exist_ok=True)
            entry = self._make(kind, identity, lambda draft: make(draft, progress), progress)
            shutil.rmtree(progress, ignore_errors=True)
            return entry

    def is_busy(self, identity: Identity) -> bool:
        try:
            if self._lock_file(identity).exists():
                with self._lock(identity):
                    pass
        except BusyError:
            return True
        return False

    def claim(self, name: str, sweep: Path, models: list[str]) -> Path:
        """Keep these models and their results from being pruned, until the returned file or the
        sweep's folder is deleted. It outlasts this process, as jobs on a cluster do."""
        path = self.root / "claims" / name
        with self.unpruned():
            sweep.mkdir(parents=True, exist_ok=True)
            place = os.path.relpath(sweep.resolve(), self.root.resolve())
            write_json(path, {"sweep": place, "models": models})
        return path

    def unpruned(self) -> AbstractContextManager[None]:
        return locked(self.root / "locks" / "pruning", wait=True)

    def _lock(self, identity: Identity) -> AbstractContextManager[None]:
        return locked(self._lock_file(identity), wait=False)

    def _lock_file(self, identity: Identity) -> Path:
        return self.root / "locks" / key(identity)

    def _make(
        self, kind: str, identity: Identity, make: Callable[[Path], None], drafts: Path
    ) -> Entry:
        folder, draft = self.root / kind / key(identity), drafts / uuid.uuid4().hex
        draft.mkdir(parents=True)
        folder.parent.mkdir(exist_ok=True)
        try:
            make(draft)
            checksums = {path.name: _checksum(path) for path in sorted(draft.iterdir())}
            manifest = {"identity": identity, "sha256": checksums}
            (draft / MANIFEST).write_text(json.dumps(manifest, indent=2))
            if folder.exists() and not self.find(kind, identity):
                log.warning("Replacing the store's damaged entry %s.", folder)
                shutil.rmtree(folder, ignore_errors=True)
            try:
                draft.rename(folder)
            except OSError:
                # Another process may have finished the same entry first. Then its copy stands.
                if entry := self.find(kind, identity):
                    return entry
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)
        return Entry(folder, identity, checksums)


@contextmanager
def locked(path: Path, wait: bool) -> Iterator[None]:
    """The operating system frees the lock when its process dies."""
    try:
        held = FileLock(path, fallback_to_soft=False).acquire(timeout=-1 if wait else 0)
    except Timeout:
        raise BusyError from None
    except OSError as error:
        if error.errno not in NO_LOCKS:
            raise
        raise PcbenchError(
            f"The file system of {path.parent} has no file locks (flock: {error.strerror}), which "
            "keep two jobs from doing the same work. Put paths.store and the sweep's folder on "
            "another one, or have it mounted with locks: `flock` on Lustre, no `nolock` on NFS."
        ) from error
    with held:
        yield


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def key(identity: Identity) -> str:
    return digest(identity)[:32]


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
