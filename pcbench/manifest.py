"""`sweep.json`: the cells that a sweep set out to run, so a report can tell what is missing."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pcbench.atomic import write_json
from pcbench.errors import StoredFileError

MANIFEST_FILE = "sweep.json"


@dataclass(frozen=True)
class Manifest:
    experiment: str | None
    scale: str
    overrides: list[str]  # what the command changed about the experiment
    started: str
    cells: dict[str, dict[str, Any]]  # each cell's axes and flat settings, by its folder's name

    def write(self, folder: Path) -> None:
        write_json(folder / MANIFEST_FILE, asdict(self))

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            return cls(**json.loads((folder / MANIFEST_FILE).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError) as error:
            raise StoredFileError(
                f"{folder} has no readable {MANIFEST_FILE}. Run the experiment first."
            ) from error


def flat_settings(config: dict[str, Any]) -> dict[str, Any]:
    """A cell's settings under the keys of the command line, such as `model.depth`."""
    flat: dict[str, Any] = {}
    for key, value in config.items():
        if isinstance(value, dict):
            for name, item in value.items():
                if isinstance(item, dict) and "_target_" in item:
                    flat |= flat_settings({f"{key}.{name}": item})
                elif name != "_target_":
                    flat[f"{key}.{name}"] = item
        else:
            flat[key] = value
    return flat
