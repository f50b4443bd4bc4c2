"""Train a cell's model. The command line and the estimators both come here, and so does its key."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from pcbench.data.dataset import Dataset
from pcbench.models.base import Model
from pcbench.runtime.threads import threads_for
from pcbench.sweep.cell import Cell
from pcbench.training.fit import Epoch, Training, fit
from pcbench.training.isolation import isolated
from pcbench.training.modes import Schedule


@isolated()
def lay_out(cell: Cell, data: Dataset) -> Any:
    """As it comes back from the store."""
    torch.manual_seed(cell.seed)
    return json.loads(json.dumps(cell.subject.lay_out(data, cell.seed)))


@isolated()
def train_model(
    cell: Cell,
    data: Dataset,
    layout: Any,
    on_epoch: Callable[[Epoch], None],
    checkpoint: Path | None = None,
) -> tuple[Model, Training]:
    torch.manual_seed(cell.seed)
    model = cell.subject.build(layout, data)
    model.preprocessing, model.class_names = data.preprocessing, data.class_names
    if not cell.mode.trains:
        return model.eval(), Training([], None, converged=True, trained=True)
    size = cell.optimizer.batch_size
    patience = cell.stopping.patience(math.ceil(len(data.train.x) / size))
    schedule = Schedule(cell.optimizer.build, size, cell.stopping.min_delta, *patience)
    mode, limits = cell.mode.build(model, schedule), cell.trainer.arguments()
    mode.confine(cell.threat.applied(data))
    with threads_for(model.count_parameters()):
        return model, fit(mode, data.train, data.valid, cell.seed, limits, on_epoch, checkpoint)
