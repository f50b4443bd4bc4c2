"""Decide, before anything is launched, which points of a grid are cells, and what they need."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from pcbench.data.dataset import Dataset
from pcbench.data.files import DataFolders
from pcbench.errors import DataError, InvalidCellError
from pcbench.results.tuning import Selection
from pcbench.sweep.cell import Cell
from pcbench.sweep.components.base import DatasetSettings, TransferableAttack
from pcbench.sweep.components.modes import GENERATIVE
from pcbench.sweep.keys import Keys
from pcbench.sweep.request import Request, Wandb
from pcbench.sweep.store import Store, key


@dataclass(frozen=True)
class PlannedCell:
    """All that a task needs to run a cell, on any node."""

    keys: Keys
    folder: Path | None  # for its record; None if it only serves a transfer
    sweep_folder: Path
    group: str  # in W&B
    store: Store
    data_folders: DataFolders
    wandb: Wandb
    data_sizes: dict[str, Any]
    transfers_from: Cell | None
    endings: Mapping[str, str] = field(default_factory=dict)  # of its jobs' names, by their key

    @property
    def cell(self) -> Cell:
        return self.keys.cell

    @cached_property
    def model_key(self) -> str:
        return f"{self.store.root}/{key(self.keys.model)}"

    @cached_property
    def key(self) -> str:
        """Equal for cells with the same result."""
        return f"{self.model_key}/{self.keys.data_checksum}/{key(self.keys.attack())}"

    @cached_property
    def source(self) -> "PlannedCell | None":
        """The generative cell whose points this one scores too."""
        if self.transfers_from is None:
            return None
        keys = replace(self.keys, cell=self.transfers_from, validated=False)
        return replace(self, keys=keys, folder=None, transfers_from=None)

    def name(self, attacked: bool = True) -> str:
        """Of its evaluation, or else of its training."""
        key = self.key if attacked else self.model_key
        return self.cell.label(attacked) + self.endings.get(key, "")

    def data(self) -> Dataset:
        return _data(self.cell, self.data_folders)


@dataclass(frozen=True)
class Plan:
    cells: list[PlannedCell]
    dropped: Counter[str]  # by reason
    merged: int  # points that differ from a kept one only on an axis that they ignore
    requests: dict[Path | None, Request]  # the point of each cell, by its folder
    selection: Selection


def plan(
    grid: Sequence[Request], sweep_folder: Path, group: str, folder_of: Callable[[Cell], Path]
) -> Plan:
    """Loads each dataset, so a missing or damaged file stops the sweep before it starts."""
    _load.cache_clear()
    by_dataset: dict[str, list[Request]] = {}
    for request in grid:
        by_dataset.setdefault(repr(request.cell.dataset), []).append(request)
    cells: dict[str, PlannedCell] = {}
    requests: dict[Path | None, Request] = {}
    dropped: Counter[str] = Counter()
    unread: dict[str, str] = {}  # why, by dataset
    for name, request in ((name, own) for name, some in by_dataset.items() for own in some):
        if name in unread:
            continue
        try:
            request.cell.check()
            data = _data(request.cell, request.folders)
            request.cell.check(data)
            cell = request.cell.resolve(data)
            source = _source(request.cell, cell, data)
        except InvalidCellError as error:
            dropped[str(error)] += 1
            continue
        except DataError as error:
            unread[name] = str(error)
            continue
        keys = Keys(cell, data.binary, data.training_checksum, data.checksum, data.mixed)
        place = folder_of(cell), sweep_folder, group, request.store, request.folders
        planned = PlannedCell(keys, *place, request.wandb, data.sizes(), source)
        cells.setdefault(cell.folder_name(), planned)
        requests.setdefault(planned.folder, request)
    if unread:
        raise DataError("\n".join(dict.fromkeys(unread.values())))
    if not cells:
        heading = ["No cell of this grid is valid."] * (len(grid) != 1)
        raise InvalidCellError("\n".join([*heading, *dropped]))
    for planned in {repr((p.cell.attack, p.data_folders)): p for p in cells.values()}.values():
        planned.cell.attack.fetch(planned.data_folders)
    merged = len(grid) - len(cells) - dropped.total()
    return Plan(list(cells.values()), dropped, merged, requests, grid[0].selection)


def _source(cell: Cell, resolved: Cell, data: Dataset) -> Cell | None:
    """From the unresolved cell, since the default step and optimiser depend on the mode."""
    transfers = isinstance(resolved.attack, TransferableAttack) and resolved.attack.transfers
    if not transfers or cell.mode == GENERATIVE:
        return None
    return cell.model_copy(update={"mode": GENERATIVE}).resolve(data)


def _data(cell: Cell, folders: DataFolders) -> Dataset:
    labelled, unlabelled = _load(cell.dataset, folders)
    return labelled if cell.uses_labels else unlabelled


@lru_cache(maxsize=2)
def _load(settings: DatasetSettings, folders: DataFolders) -> tuple[Dataset, Dataset]:
    data = settings.load(folders)
    return data, data.unlabelled()
