"""Find a published text file, or download it, and check that it is the published one."""

import gzip
import hashlib
import zlib
from dataclasses import dataclass
from pathlib import Path

from pcbench.errors import DataError

TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class DataFolders:
    data: Path  # searched first, never written to
    cache: Path  # where downloads go


def read_published(name: str, url: str, sha256: str, folders: DataFolders) -> str:
    """The text of `name` (a path within the data folder), which may be stored plain or gzipped."""
    candidates = [
        folder / f"{name}{suffix}"
        for folder in (folders.data, folders.cache)
        for suffix in ("", ".gz")
    ]
    path = next((candidate for candidate in candidates if candidate.is_file()), None)
    if path is None:
        path = _download(name, url, sha256, folders)
    remedy = f"Delete it to have it downloaded, or replace it with {url}"
    try:
        # Text mode evens out the line ends and byte-order mark that Windows tools write.
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            text: str = file.read()
    except (OSError, EOFError, UnicodeDecodeError, zlib.error) as error:
        raise DataError(f"{path} is damaged or unreadable ({error}). {remedy}") from error
    if hashlib.sha256(text.encode()).hexdigest() != sha256:
        raise DataError(
            f"{path} is damaged or was edited: its checksum is not the published file's. {remedy}"
        )
    return text


def _download(name: str, url: str, sha256: str, folders: DataFolders) -> Path:
    import pooch  # slow to import, and rarely needed

    target = folders.cache / name
    downloader = pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS)
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, f"sha256:{sha256}", target.name, target.parent, downloader=downloader)
    except (OSError, ValueError) as error:  # requests' errors are OSErrors
        raise DataError(
            f"{name} is not in {folders.data}, and downloading it from {url} failed "
            f"({_cause(error)}). Check the network, or put the file (plain or .gz) in a data "
            "folder and set paths.data or PCBENCH_DATA to that folder."
        ) from error
    return target


def _cause(error: Exception) -> str:
    import requests

    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return "no connection"
    return str(error) if isinstance(error, OSError) else "what arrived has the wrong checksum"
