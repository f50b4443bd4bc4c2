"""min_norm against ART's HopSkipJump and Carlini-Wagner, on the same rows of the same models.

The targets: 20 times HopSkipJump's speed, and on 95% of the rows at most 2% farther than the
better of the two. The models come from the store, and are trained if they are not there.
"""

from dataclasses import replace

import numpy as np
import torch

from benchmarks.common import default_cell, machine, stored_model
from pcbench.evaluation.bench import Bench
from pcbench.training.isolation import isolated

ATTACKS = ("min_norm", "hsj", "cw")
TOLERANCE = 1.02
# The experiment that trains the model, the model, and the rows to attack.
WORKLOADS = [
    *(("thesis-table-C", name, "rat_tabular", 64) for name in ("vehicle", "segment")),
    ("thesis-table-4.3", "mnist", "conv_small", 8),
]


def measure(overrides: list[str]) -> dict[str, dict[str, np.ndarray]]:
    """Each attack's samples."""
    results = {}
    model, data = stored_model(*overrides)
    unseen = replace(data, test=data.valid)  # min_norm was tuned on the rows of Figure 5.7
    for attack in ATTACKS:
        cell, _ = default_cell(*overrides, f"attack={attack}")
        results[attack] = cell.attack.run(model, unseen, Bench(cell.seed)).samples
    return results


def line(results: dict[str, dict[str, np.ndarray]]) -> str:
    ours, hsj, cw = (results[attack]["distance"] for attack in ATTACKS)
    ours_ms, hsj_ms, cw_ms = (1e3 * results[attack]["seconds"].mean() for attack in ATTACKS)
    close = ours <= TOLERANCE * np.minimum(hsj, cw)
    medians = " | ".join(f"{np.median(distance):.3f}" for distance in (ours, hsj, cw))
    return (
        f"{ours_ms:.0f} | {hsj_ms:.0f} | {cw_ms:.0f} | {hsj_ms / ours_ms:.0f}× | {medians} "
        f"| {close.sum()} of {len(close)}"
    )


@isolated()
def main() -> None:
    torch.set_num_threads(1)
    print(f"Milliseconds a row, then median distances; {machine()}\n")
    print(
        "| dataset | mode | norm | min_norm | hsj | cw | faster | min_norm | hsj | cw | within 2% |"
    )
    print("|---|---|---|" + "--:|" * 8)
    for experiment, dataset, model, rows in WORKLOADS:
        for mode in ("discriminative", "generative"):
            for norm in ("l2", "linf"):
                cell = f"experiment={experiment} dataset={dataset} model={model} mode={mode}"
                results = measure([*cell.split(), f"norm={norm}", f"attack.samples={rows}"])
                print(f"| {dataset} | {mode} | {norm} | {line(results)} |", flush=True)


if __name__ == "__main__":
    main()
