"""What pcbench notes about a folder's W&B run, beside W&B's own files."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal, Self

from pcbench.runtime.atomic import write_json

STATE_FILE = "wandb/pcbench.json"

Stage = Literal["unfinished", "on_disk", "streamed"]


@dataclass(frozen=True)
class State:
    id: str  # how the id of each attempt's run begins
    logged: str | None = None  # a hash of what the finished run says
    stage: Stage | None = None  # release 0.2.0 noted none

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls(**json.loads(path.read_bytes()))

    def write(self, path: Path) -> None:
        write_json(path, asdict(self))

    def runs_in(self, folder: Path) -> list[Path]:
        """W&B names an offline run's folder `offline-run-…`, and an online one's `run-…`."""
        return sorted(folder.glob(f"*run-*-{self.id}*"))
