"""A cell's metrics and adversarial examples: from the store, or else measured now."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from pcbench.data.dataset import Dataset
from pcbench.data.files import DataFolders
from pcbench.model_file import load_model
from pcbench.sweep.bench import Bench
from pcbench.sweep.cell import Cell
from pcbench.sweep.components.base import Outcome, TransferableAttack
from pcbench.sweep.components.modes import GENERATIVE
from pcbench.sweep.fingerprint import code_fingerprint, library_versions
from pcbench.sweep.measure import clean_metrics
from pcbench.sweep.store import Entry, Store
from pcbench.sweep.train import MODEL_FILE, trained_model
from pcbench.training.fit import Epoch, make_trainer

OUTCOME_FILE = "outcome.json"
SAMPLES_FILE = "samples.npz"
LIBRARIES = ("adversarial-robustness-toolbox", "numpy", "scikit-image", "scipy", "torch")


@dataclass(frozen=True)
class Evaluation:
    model: Entry
    result: Entry


def evaluate(
    cell: Cell,
    data: Dataset,
    store: Store,
    folders: DataFolders,
    on_epoch: Callable[[str, Epoch], None],
) -> Evaluation:
    """`on_epoch` gets the mode's name with each epoch, since a transfer may train two models."""
    model_entry = trained_model(cell, data, store, partial(on_epoch, cell.mode.name))
    attack, source = cell.attack, None
    transferring = attack if isinstance(attack, TransferableAttack) and attack.transfers else None
    if transferring and cell.mode != GENERATIVE:
        generative = cell.model_copy(update={"mode": GENERATIVE})
        source = evaluate(generative, data, store, folders, on_epoch).result

    def measure(folder: Path) -> None:
        device = make_trainer(cell.trainer.arguments()).strategy.root_device
        model = load_model(model_entry.folder / MODEL_FILE).to(device)
        torch.manual_seed(cell.seed)

        def score(folder: Path) -> None:
            (folder / OUTCOME_FILE).write_text(json.dumps(clean_metrics(model, data)))

        unattacked = identity | {"attack": None, "seed": None, "transfer": None}
        outcome = Outcome(store.obtain("scores", unattacked, score).read_json(OUTCOME_FILE))
        outcome |= attack.run(model, data, Bench(cell.seed, folders))
        if transferring:
            samples = _samples(source) if source else outcome.samples
            outcome |= transferring.transfer(model, data, cell.seed, samples)
        if outcome.samples:
            np.savez_compressed(folder / SAMPLES_FILE, allow_pickle=False, **outcome.samples)
        content = {"metrics": outcome.metrics, "warnings": outcome.warnings, "device": device.type}
        (folder / OUTCOME_FILE).write_text(json.dumps(content, indent=2))

    identity = {
        "model": model_entry.checksums[MODEL_FILE],
        "data": data.checksum,
        "attack": cell.settings()["attack"],
        "seed": cell.seed,
        "transfer": source.checksums[SAMPLES_FILE] if source else None,
        "code": code_fingerprint([__name__, *(type(p).__module__ for p in (attack, cell.subject))]),
        "libraries": library_versions(*LIBRARIES),
    }
    return Evaluation(model_entry, store.obtain("results", identity, measure))


def _samples(result: Entry) -> dict[str, np.ndarray]:
    with np.load(result.folder / SAMPLES_FILE) as samples:
        return dict(samples)
