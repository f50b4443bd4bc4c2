"""A cell's trained model: from the store, or else trained now and put there."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from pcbench.data.dataset import Dataset
from pcbench.model_file import save_model
from pcbench.sweep.cell import Cell
from pcbench.sweep.fingerprint import code_fingerprint, library_versions
from pcbench.sweep.store import Entry, Store
from pcbench.training.fit import Epoch, fit
from pcbench.training.modes import Schedule

MODEL_FILE = "model.pt"
LAYOUT_FILE = "layout.json"
TRAINING_FILE = "training.json"


def trained_model(
    cell: Cell, data: Dataset, store: Store, on_epoch: Callable[[Epoch], None]
) -> Entry:
    def train(folder: Path) -> None:
        layout = _layout(cell, data, store)
        torch.manual_seed(cell.seed)
        model = cell.subject.build(layout, data)
        model.preprocessing, model.class_names = data.preprocessing, data.class_names
        size = cell.optimizer.batch_size
        patience = cell.stopping.patience(math.ceil(len(data.train.x) / size))
        schedule = Schedule(cell.optimizer.build, size, cell.stopping.min_delta, *patience)
        mode = cell.mode.build(model, schedule)
        training = fit(mode, data.train, data.valid, cell.seed, cell.trainer.arguments(), on_epoch)
        save_model(model, folder / MODEL_FILE)
        (folder / TRAINING_FILE).write_text(json.dumps(asdict(training), indent=2))

    return store.obtain("models", _identity(cell, data), train)


def _layout(cell: Cell, data: Dataset, store: Store) -> Any:
    def lay_out(folder: Path) -> None:
        (folder / LAYOUT_FILE).write_text(json.dumps(cell.subject.lay_out(data, cell.seed)))

    identity = _identity(cell, data)
    for training_only in ("mode", "optimizer", "stopping", "trainer"):
        del identity[training_only]
    return store.obtain("layouts", identity, lay_out).read_json(LAYOUT_FILE)


def _identity(cell: Cell, data: Dataset) -> dict[str, Any]:
    """All that determines the weights. The data counts by content, not by name or location."""
    settings = cell.settings()
    del settings["dataset"], settings["attack"]
    parts = (cell.subject, cell.mode, cell.optimizer)
    return {
        **settings,
        "subject": type(cell.subject).__qualname__,
        "data": data.checksum,
        "code": code_fingerprint([__name__, *(type(part).__module__ for part in parts)]),
        "libraries": library_versions("numpy", "pytorch-lightning", "torch"),
    }
