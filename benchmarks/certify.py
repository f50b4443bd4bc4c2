"""What the proof costs beside min_norm, and a certified epoch beside the modes that it replaces.

The targets: a proof takes at most 3 times min_norm's time, in memory that does not grow with the
rows; an epoch takes no longer than an adversarial one, or for a density twice a robust one.
"""

import resource
import time
from dataclasses import replace

import numpy as np
import torch

from benchmarks.common import default_cell, machine, stored_model
from pcbench.data.dataset import Split
from pcbench.evaluation.bench import Bench
from pcbench.sweep.train import lay_out, train_model

SHORT = "trainer.max_epochs=1 dataset.train_rows=10000"
PROOFS = [
    ("dataset=vehicle model=rat mode=discriminative", 32),
    ("dataset=texture model=rat_small mode=generative", 32),
    (f"dataset=mnist model=conv_small mode=discriminative {SHORT}", 16),
    (f"dataset=mnist model=prototypes mode=certified threat.units=range eps=1.58 {SHORT}", 16),
]
EPOCHS = [
    ("dataset=segment model=rat", "adversarial"),
    ("dataset=segment model=prototypes", "adversarial"),
    ("dataset=mnist dataset.train_rows=1000 model=conv_small", "adversarial"),
    ("dataset=mnist dataset.train_rows=2000 model=prototypes model.units=200", "adversarial"),
    ("dataset=binary_digits model=prototypes h=3", "adversarial"),
    ("dataset=dna model=hclt h=3", "robust"),
    ("dataset=segment model=hclt", "robust"),
]


def proof_seconds(settings: str, rows: int) -> tuple[float, float]:
    """Those of the search and of the proof, for a validation row."""
    point = [*settings.split(), "attack=certify", f"samples={rows}"]
    (model, data), (cell, _) = stored_model(*point), default_cell(*point)
    data = cell.threat.applied(replace(data, test=data.valid))
    metrics = cell.attack.run(model, data, Bench(0)).metrics
    proof, rows = metrics["certified/seconds"], int(metrics["attack/samples"])
    return (metrics["attack/seconds"] - proof) / rows, proof / rows


def epoch_seconds(settings: str, mode: str) -> float:
    """The median, after the first. Validation is cut to 100 rows."""
    cell, data = default_cell(*settings.split(), f"mode={mode}", "trainer.max_epochs=3")
    x, y = data.valid.x, data.valid.y
    data = replace(data, valid=Split(x[:100], None if y is None else y[:100]))
    ends: list[float] = []
    train_model(cell, data, lay_out(cell, data), lambda _: ends.append(time.perf_counter()))
    return float(np.median(np.diff(ends)))


def main() -> None:
    torch.set_num_threads(1)
    print(f"{machine()}\n\n| rows | peak memory, MB |\n|--:|--:|")
    for rows in (256, 768):  # first, since a process's peak never falls
        proof_seconds("dataset=robot model=rat_small attack.steps=3 attack.passes=8", rows)
        print(f"| {rows} | {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} |")
    print("\n| ms a row | norm | min_norm | proof | ratio |\n|---|---|--:|--:|--:|")
    for settings, rows in PROOFS:
        for norm in ("l2", "linf"):
            search, proof = proof_seconds(f"{settings} attack.norm={norm}", rows)
            times = f"{1e3 * search:.0f} | {1e3 * proof:.0f} | {proof / search:.2f}"
            print(f"| {settings} | {norm} | {times} |", flush=True)
    print("\n| seconds an epoch | beside | that | certified | ratio |\n|---|---|--:|--:|--:|")
    for settings, other in EPOCHS:
        theirs, ours = (epoch_seconds(settings, mode) for mode in (other, "certified"))
        print(
            f"| {settings} | {other} | {theirs:.2f} | {ours:.2f} | {ours / theirs:.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
