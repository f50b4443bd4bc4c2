"""Score and attack a cell's trained model into a store entry."""

import json
from pathlib import Path

import numpy as np
import torch

from pcbench.data.dataset import Dataset
from pcbench.data.files import DataFolders
from pcbench.model_file import load_model
from pcbench.sweep.bench import Bench
from pcbench.sweep.cell import Cell
from pcbench.sweep.components.base import Outcome, TransferableAttack
from pcbench.sweep.identity import MODEL_FILE, OUTCOME_FILE, SAMPLES_FILE, result_identity
from pcbench.sweep.measure import clean_metrics
from pcbench.sweep.store import Entry, Store
from pcbench.threads import threads_for
from pcbench.training.fit import make_trainer


def evaluate(
    cell: Cell,
    data: Dataset,
    folders: DataFolders,
    store: Store,
    trained: Entry,
    source: Entry | None,
    folder: Path,
    progress: Path,
) -> None:
    """`source` is the generative model's result, where another mode's cell transfers from it."""
    device = make_trainer(cell.trainer.arguments()).strategy.root_device
    model = load_model(trained.folder / MODEL_FILE).to(device)
    torch.manual_seed(cell.seed)

    def score(folder: Path) -> None:
        (folder / OUTCOME_FILE).write_text(json.dumps(clean_metrics(model, data)))

    unattacked = result_identity(cell, data.checksum, trained, None)
    unattacked |= {"attack": None, "seed": None}
    with threads_for(model.count_parameters()):
        outcome = Outcome(store.obtain("scores", unattacked, score).read_json(OUTCOME_FILE))
        outcome |= cell.attack.run(model, data, Bench(cell.seed, folders, progress))
        if isinstance(cell.attack, TransferableAttack) and cell.attack.transfers:
            samples = _samples(source) if source else outcome.samples
            outcome |= cell.attack.transfer(model, data, cell.seed, samples)
    if outcome.samples:
        np.savez_compressed(folder / SAMPLES_FILE, allow_pickle=False, **outcome.samples)
    content = {"metrics": outcome.metrics, "warnings": outcome.warnings, "device": device.type}
    (folder / OUTCOME_FILE).write_text(json.dumps(content, indent=2))


def _samples(result: Entry) -> dict[str, np.ndarray]:
    with np.load(result.folder / SAMPLES_FILE) as samples:
        return dict(samples)
