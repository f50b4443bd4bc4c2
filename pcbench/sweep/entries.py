"""Fill the store's folders. This code is in no key, so it must compute nothing itself."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from pcbench.data.dataset import Dataset
from pcbench.errors import PcbenchError
from pcbench.evaluation.bench import Bench
from pcbench.models.stored import load_model, save_model
from pcbench.results.samples import read_samples
from pcbench.sweep import evaluate, train
from pcbench.sweep.plan import PlannedCell
from pcbench.sweep.store import MODEL_FILE, OUTCOME_FILE, SAMPLES_FILE, TRAINING_FILE, Entry
from pcbench.sweep.wandb.runs import training_run
from pcbench.training.fit import Epoch
from pcbench.training.modes import MONITOR


def make_model(planned: PlannedCell, data: Dataset, folder: Path, progress: Path) -> None:
    def on_epoch(epoch: Epoch) -> None:
        log(epoch)
        if MONITOR in epoch:
            bar.set_postfix_str(f"{MONITOR} {epoch[MONITOR]:.3f}", refresh=False)
        bar.update()

    cell, bar = planned.cell, tqdm(unit=" epochs", leave=False, disable=None, delay=1)
    with bar, training_run(planned, folder) as log:
        layout = planned.store.value(
            "layouts", planned.keys.layout(), partial(train.lay_out, cell, data)
        )
        model, training = train.train_model(
            cell, data, layout, on_epoch, progress / "checkpoint.pt"
        )
        save_model(model, folder / MODEL_FILE)
        with torch.no_grad():
            stored, trained = (
                own(data.valid.x[:8]) for own in (load_model(folder / MODEL_FILE), model)
            )
        if not torch.allclose(stored, trained, rtol=1e-4, atol=1e-4, equal_nan=True):
            raise PcbenchError(
                "The stored model answers differently from the trained one. Keep each of its "
                "tensors in a parameter or a buffer (register_buffer), and draw nothing at random "
                "in eval mode."
            )
    content = {"label": cell.label(attacked=False), **asdict(training)}
    (folder / TRAINING_FILE).write_text(json.dumps(content, indent=2))


def make_result(
    planned: PlannedCell,
    data: Dataset,
    model: Entry,
    source: Entry | None,
    folder: Path,
    progress: Path,
) -> None:
    cell, stored = planned.cell, model.folder / MODEL_FILE
    score = partial(evaluate.score, cell, data, stored)
    clean = planned.store.value("scores", planned.keys.scores(model), score)
    bench = Bench(cell.seed, planned.data_folders, progress)
    transferred = read_samples(source.folder / SAMPLES_FILE) if source else None
    outcome, device = evaluate.attack(cell, data, stored, bench, transferred)
    if outcome.samples:
        np.savez_compressed(folder / SAMPLES_FILE, allow_pickle=False, **outcome.samples)
    content = {"metrics": clean | outcome.metrics, "warnings": outcome.warnings, "device": device}
    (folder / OUTCOME_FILE).write_text(json.dumps(content, indent=2))


def make_validation(
    planned: PlannedCell, data: Dataset, model: Entry, folder: Path, progress: Path
) -> None:
    bench = Bench(planned.cell.seed, planned.data_folders, progress)
    metrics = evaluate.validate(planned.cell, data, model.folder / MODEL_FILE, bench)
    (folder / OUTCOME_FILE).write_text(json.dumps({"metrics": metrics}, indent=2))
