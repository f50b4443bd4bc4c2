"""`sweep.json`: the cells that a sweep set out to run, so a report can tell what is missing."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pcbench.errors import StoredFileError
from pcbench.results.kinds import Kinds
from pcbench.results.migrations import kinds_in_format_1
from pcbench.results.tuning import NO_SELECTION, Selection
from pcbench.runtime.atomic import write_json

MANIFEST_FILE = "sweep.json"


@dataclass(frozen=True)
class Manifest:
    experiment: str | None
    scale: str
    overrides: list[str]  # what the command changed about the experiment
    started: str
    cells: dict[str, dict[str, Any]]  # each cell's axes and flat settings, by its folder's name
    kinds: dict[str, Kinds]  # likewise
    selection: Selection = NO_SELECTION

    def write(self, folder: Path) -> None:
        write_json(folder / MANIFEST_FILE, asdict(self) | {"selection": self.selection._asdict()})

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        try:
            content = json.loads((folder / MANIFEST_FILE).read_bytes())
            if "kinds" in content:
                kinds = {name: Kinds.of(own) for name, own in content.pop("kinds").items()}
            else:
                kinds = {name: kinds_in_format_1(own) for name, own in content["cells"].items()}
            own = content.pop("selection", NO_SELECTION._asdict())
            selection = Selection(own["metric"], tuple(own["for_each"]))
            return cls(**content, kinds=kinds, selection=selection)
        except (FileNotFoundError, ValueError, TypeError, KeyError) as error:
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
