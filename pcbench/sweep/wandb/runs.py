"""What Weights & Biases gets: a run for each training, and one for each cell's record."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from pcbench.results.curves import recorded_band
from pcbench.results.record import Record
from pcbench.sweep.plan import PlannedCell
from pcbench.sweep.store import MODEL_FILE, digest, key
from pcbench.sweep.wandb.session import Run

HISTOGRAM_BINS = 30


@contextmanager
def training_run(planned: PlannedCell, draft: Path) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Yields what logs an epoch. A resumed training logs its earlier epochs again."""
    cell = planned.cell
    name, label = planned.name(attacked=False), cell.label(attacked=False)
    folder = planned.sweep_folder / "training" / f"{label}-{key(planned.keys.model)[:8]}"
    settings = {name: own for name, own in cell.settings().items() if name != "attack"}
    if not cell.mode.under_threat:
        del settings["threat"]
    origin = [planned.keys.model[name] for name in ("code", "libraries", "data")]
    config = _config(cell.axes(attacked=False), settings, origin)
    with Run(planned.wandb, folder).open(planned.group, "training", name, config) as run:
        # W&B drops a step that an online run already has.
        yield lambda epoch: run.log(epoch, step=int(epoch["epoch"]))
        if planned.wandb.upload_weights:
            run.upload(draft / MODEL_FILE)


def log_cell(planned: PlannedCell, record: Record) -> None:
    """Does nothing if the cell's run already says the same."""
    assert planned.folder is not None
    run = Run(planned.wandb, planned.folder)
    content = digest([record.metrics, record.error, planned.wandb.model_dump(exclude={"mode"})])
    if planned.wandb.mode == "disabled" or run.has_logged(content):
        return
    config = _config(record.cell, record.config, record.origin())
    with run.open(planned.group, "cell", planned.name(), config, content, record.error):
        if record.cell["attack"] == "noise" and record.status == "ok":
            for sigma in sorted(set(record.config["attack"]["sigmas"])):
                accuracy = record.metrics[f"corrupted/accuracy_{sigma:g}"]
                run.log({"noise/sigma": sigma, "noise/accuracy": accuracy})
        for point in band_points(record):
            run.log(point)
        final: dict[str, Any] = dict(record.metrics) or {"error": record.error}
        if record.samples_path:
            samples = planned.folder / record.samples_path
            final |= _histogram(samples)
            if planned.wandb.upload_examples:
                run.upload(samples)
        run.log(final)


def band_points(record: Record) -> list[dict[str, float]]:
    """Counts of changes have names of their own, so that no panel mixes them with distances."""
    axis = "band/eps" if record.cell["norm"] else "band/h"
    band = {} if record.beats_majority() is False else recorded_band(record.metrics)
    return [
        {axis: budget, f"{axis}_proven": proven, f"{axis}_found": found}
        for budget, (proven, found) in band.items()
    ]


def _config(axes: dict[str, Any], settings: dict[str, Any], origin: object) -> dict[str, Any]:
    """Runs of one `condition` differ only in their seed, so the dashboard may average them."""
    words = (
        f"h{own}" if axis == "h" else own
        for axis, own in axes.items()
        if axis != "seed" and own is not None
    )
    condition = f"{' '.join(words)} {digest([settings | {'seed': None}, origin])[:12]}"
    return {**axes, "condition": condition, "settings": settings}


def _histogram(samples: Path) -> dict[str, Any]:
    import wandb

    with np.load(samples) as arrays:
        distances = arrays.get("distance", np.empty(0))
    found = distances[np.isfinite(distances)]
    if not len(found):
        return {}
    counts = np.histogram(found, HISTOGRAM_BINS, (0, found.max()))
    return {"distance/histogram": wandb.Histogram(np_histogram=counts)}
