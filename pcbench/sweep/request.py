"""A cell, and the surroundings that have no bearing on its result."""

from typing import Literal

from pcbench.data.files import DataFolders
from pcbench.sweep.cell import Cell
from pcbench.sweep.components.base import Settings
from pcbench.sweep.store import Store


class Wandb(Settings):
    mode: Literal["online", "offline", "disabled"]
    project: str
    entity: str | None
    upload_examples: bool
    upload_weights: bool


class Request(Settings):
    cell: Cell
    folders: DataFolders
    store: Store
    wandb: Wandb
