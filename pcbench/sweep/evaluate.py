"""Score and attack a cell's stored model. The keys of its results start here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from pcbench.data.dataset import Dataset, column_bounds
from pcbench.evaluation.bench import Bench
from pcbench.evaluation.clean import clean_metrics
from pcbench.evaluation.outcome import Outcome, Samples
from pcbench.evaluation.scores import log_likelihoods, logits_of
from pcbench.models.base import Model
from pcbench.models.density import Density
from pcbench.models.stored import load_model
from pcbench.results.tuning import ATTACKED_TWINS, twins_under
from pcbench.runtime.threads import threads_for
from pcbench.sweep.cell import Cell
from pcbench.sweep.components.base import TransferableAttack
from pcbench.training.fit import make_trainer
from pcbench.training.isolation import isolated


def score(cell: Cell, data: Dataset, stored: Path) -> dict[str, float]:
    with _opened(cell, stored) as model:
        return clean_metrics(model, data)


def attack(
    cell: Cell, data: Dataset, stored: Path, bench: Bench, source: Samples | None
) -> tuple[Outcome, str]:
    """Also says on which device. `source` has the points found against the generative model."""
    with _opened(cell, stored) as model:
        data = cell.threat.applied(data)
        outcome = cell.attack.run(model, data, bench)
        if isinstance(cell.attack, TransferableAttack) and cell.attack.transfers:
            outcome |= cell.attack.transfer(model, data, cell.seed, source or outcome.samples)
        if outcome.samples:
            outcome |= Outcome(samples=_clean_rows(model, data))
        return outcome, model.device.type


def validate(cell: Cell, data: Dataset, stored: Path, bench: Bench) -> dict[str, float]:
    """The same attack, with the validation rows in the place of the test rows."""
    with _opened(cell, stored) as model:
        data = cell.threat.applied(_without_test_rows(data))
        found = cell.attack.run(model, data, bench).metrics
    twins = {name: ATTACKED_TWINS[name] for name in twins_under(cell.attack.attack_kind)}
    return {name: found[twin] for name, twin in twins.items() if twin in found}


def _without_test_rows(data: Dataset) -> Dataset:
    """They would also widen the range that an attack must stay within."""
    rows, is_image = np.concatenate([data.train.x, data.valid.x]), data.image_shape is not None
    bounds = data.bounds if data.binary else column_bounds(rows, data.preprocessing, is_image)
    return replace(data, test=data.valid, bounds=bounds)


def _clean_rows(model: Model, data: Dataset) -> Samples:
    """For the whole test split, so that a report can pair two modes' clean scores by row."""
    with torch.no_grad():
        logits = logits_of(model, data.test.x)
    rows: Samples = {"test_ll": log_likelihoods(logits)} if isinstance(model, Density) else {}
    if data.test.y is not None:
        rows["test_correct"] = logits.argmax(1).numpy() == data.test.y
    return rows


@contextmanager
def _opened(cell: Cell, stored: Path) -> Iterator[Model]:
    with isolated():
        model = load_model(stored).to(make_trainer(cell.trainer.arguments()).strategy.root_device)
        torch.manual_seed(cell.seed)
        with threads_for(model.count_parameters()):
            yield model
