"""Open a model file of any readable kind. Its content says which it is."""

import gzip
import os
import re
import zlib
from pathlib import Path

from pcbench.circuits.graphs.build import as_given
from pcbench.circuits.importers.deeprob_json import read_deeprob
from pcbench.circuits.importers.psdd import read_psdd
from pcbench.circuits.importers.records import parsed
from pcbench.circuits.importers.sparc import read_sparc
from pcbench.circuits.region_graph import StructureError
from pcbench.errors import StoredFileError
from pcbench.graph import Node
from pcbench.models.base import Model
from pcbench.models.stored import load_model

MAX_BYTES = 200_000_000  # once unpacked
ZIP, GZIP, PICKLE = b"PK", b"\x1f\x8b", b"\x80"


def open_model(path: str | os.PathLike[str]) -> Model:
    file = Path(path).expanduser()
    with file.open("rb") as raw:
        start = raw.read(2)
    if start == ZIP:
        return load_model(path)
    try:
        with (gzip.open if start == GZIP else open)(file, "rb") as raw:
            content = raw.read(MAX_BYTES + 1)
        return as_given(_roots(content))
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise StoredFileError(f"{path} is cut short or damaged: {error}.") from None
    except StructureError as error:
        raise StoredFileError(f"{path}: {error}") from None


def _roots(content: bytes) -> list[Node]:
    if len(content) > MAX_BYTES:
        raise StructureError(f"It holds more than {MAX_BYTES // 10**6} MB, which is the limit.")
    if content.startswith(PICKLE):
        raise StructureError(
            "It is a pickle, which pcbench never opens. Load it with the library that wrote it, "
            "and pass the circuit to pcbench.convert."
        )
    text = content.decode("utf-8-sig", errors="replace")
    if re.match(r"\s*\{", text):
        if "nodes" in (fields := parsed(text)):
            return [(read_sparc if "format" in fields else read_deeprob)(fields)]
    elif re.search(r"^[ \t]*psdd\b", text, re.MULTILINE):
        return [read_psdd(text)]
    raise StructureError(
        "It is damaged or is not a pcbench model, a PSDD, or the JSON of SparC or DeeProb-kit."
    )
