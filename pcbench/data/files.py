"""Find a published file, or download it, and check that it is the published one."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pcbench.errors import DataError

TIMEOUT_SECONDS = 30
_UNREADABLE = (OSError, ValueError, EOFError, zlib.error)  # requests raises OSErrors

Normalise = Callable[[bytes], bytes]


@dataclass(frozen=True)
class DataFolders:
    data: Path  # searched first, never written to
    cache: Path  # where downloads go


def read_published(name: str, url: str, sha256: str, folders: DataFolders) -> str:
    """The text of `name`, a path within the data folder, whichever line ends and byte-order mark
    a Windows tool gave it."""
    path = obtain(name, url, sha256, folders, _as_unix_text)
    return read_checked(path, sha256, url, _as_unix_text).decode()


def published_path(name: str, url: str, sha256: str, folders: DataFolders) -> Path:
    """Like `read_published`, for a reader that opens the file itself."""
    path = obtain(name, url, sha256, folders, _as_unix_text)
    read_checked(path, sha256, url, _as_unix_text)
    return path


def find_file(name: str, *folders: Path) -> Path | None:
    """The first file of this name, plain or gzipped."""
    candidates = (folder / f"{name}{suffix}" for folder in folders for suffix in ("", ".gz"))
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def obtain(
    name: str, url: str, sha256: str, folders: DataFolders, normalise: Normalise = bytes
) -> Path:
    """Find a file, or else download it into the cache and check it."""
    if path := find_file(name, folders.data, folders.cache):
        return path
    zipped = url.endswith(".gz")
    target = folders.cache / (f"{name}.gz" if zipped else name)
    try:
        _download(url, target, lambda draft: _verified(draft, zipped, sha256, normalise))
    except _UNREADABLE as error:
        raise DataError(
            f"{name} is not in {folders.data}, and downloading it from {url} failed "
            f"({_cause(error)}). Check the network, or put the file (plain or .gz) in a data "
            "folder and set paths.data or PCBENCH_DATA to that folder."
        ) from error
    return target


def read_checked(path: Path, sha256: str, url: str, normalise: Normalise = bytes) -> bytes:
    try:
        return _verified(path, path.suffix == ".gz", sha256, normalise)
    except _UNREADABLE as error:
        raise DataError(
            f"{path} is damaged or was edited ({error}). "
            f"Delete it to have it downloaded, or replace it with {url}"
        ) from error


def _as_unix_text(content: bytes) -> bytes:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read().encode()


def _verified(path: Path, zipped: bool, sha256: str, normalise: Normalise) -> bytes:
    content = normalise(gzip.decompress(path.read_bytes()) if zipped else path.read_bytes())
    if hashlib.sha256(content).hexdigest() != sha256:
        raise ValueError("wrong checksum")
    return content


def _download(url: str, target: Path, verify: Callable[[Path], object]) -> None:
    import pooch  # slow to import, and rarely needed

    def fetch_and_verify(url: str, draft: str, cache: object) -> None:
        # pooch's own check would hash the compressed bytes, which differ between mirrors.
        pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS)(url, draft, cache)
        verify(Path(draft))

    pooch.get_logger().setLevel("WARNING")
    pooch.retrieve(url, None, target.name, target.parent, downloader=fetch_and_verify)


def _cause(error: Exception) -> str:
    import requests

    unreachable = isinstance(error, requests.ConnectionError | requests.Timeout)
    return "no connection" if unreachable else str(error)
