"""Train a cell's model into a store entry."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

from pcbench.data.dataset import Dataset
from pcbench.errors import PcbenchError
from pcbench.model import Model, Rows
from pcbench.model_file import load_model, save_model
from pcbench.sweep.cell import Cell
from pcbench.sweep.identity import MODEL_FILE, TRAINING_FILE, model_identity
from pcbench.sweep.store import Store
from pcbench.threads import threads_for
from pcbench.training.fit import Epoch, fit
from pcbench.training.modes import Schedule

LAYOUT_FILE = "layout.json"
CHECKPOINT_FILE = "checkpoint.pt"


def train(
    cell: Cell,
    data: Dataset,
    store: Store,
    on_epoch: Callable[[Epoch], None],
    folder: Path,
    progress: Path,
) -> None:
    layout = _layout(cell, data, store)
    torch.manual_seed(cell.seed)
    model = cell.subject.build(layout, data)
    model.preprocessing, model.class_names = data.preprocessing, data.class_names
    size = cell.optimizer.batch_size
    patience = cell.stopping.patience(math.ceil(len(data.train.x) / size))
    schedule = Schedule(cell.optimizer.build, size, cell.stopping.min_delta, *patience)
    mode, limits = cell.mode.build(model, schedule), cell.trainer.arguments()
    mode.confine(data)
    checkpoint = progress / CHECKPOINT_FILE
    with threads_for(model.count_parameters()):
        training = fit(mode, data.train, data.valid, cell.seed, limits, on_epoch, checkpoint)
    save_model(model, folder / MODEL_FILE)
    _check_stored(model, folder / MODEL_FILE, data.valid.x[:8])
    (folder / TRAINING_FILE).write_text(json.dumps(asdict(training), indent=2))


@torch.no_grad()
def _check_stored(model: Model, path: Path, x: Rows) -> None:
    if not torch.allclose(load_model(path)(x), model(x), rtol=1e-4, atol=1e-4, equal_nan=True):
        raise PcbenchError(
            "The stored model answers differently from the trained one. Keep each of its tensors "
            "in a parameter or a buffer (register_buffer), and draw nothing at random in eval mode."
        )


def _layout(cell: Cell, data: Dataset, store: Store) -> Any:
    def lay_out(folder: Path) -> None:
        (folder / LAYOUT_FILE).write_text(json.dumps(cell.subject.lay_out(data, cell.seed)))

    identity = model_identity(cell, data.training_checksum)
    for training_only in ("mode", "optimizer", "stopping", "trainer"):
        del identity[training_only]
    return store.obtain("layouts", identity, lay_out).read_json(LAYOUT_FILE)
