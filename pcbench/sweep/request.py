"""A cell, and the surroundings that have no bearing on its result."""

from typing import Literal

from pydantic import field_validator

from pcbench.data.files import DataFolders
from pcbench.results.tuning import Selection, checked_metric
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
    select: str | None = None
    select_for_each: list[str] | None = None

    @field_validator("select")
    @classmethod
    def _on_validation_rows(cls, name: str | None) -> str | None:
        return checked_metric(name)

    @property
    def selection(self) -> Selection:
        return Selection(self.select, tuple(self.select_for_each or ()))
