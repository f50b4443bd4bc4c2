"""The attacks that see only predicted classes, by their steps, beside min_norm.

All attack the same validation rows in ℓ2, so the default steps may be chosen from this table.
"""

from dataclasses import replace

import numpy as np
import torch

from benchmarks.common import default_cell, machine, stored_model
from pcbench.evaluation.bench import Bench
from pcbench.training.isolation import isolated

ROWS = 10
STEPS = {"min_norm": [50], "hsj": [50], "opt": [20, 50, 150], "boundary": [300, 1000]}


@isolated()
def main() -> None:
    torch.set_num_threads(1)
    print(f"Medians over {ROWS} rows; {machine()}\n")
    print("| dataset | attack | steps | distance | over min_norm's | queries | ms a row |")
    print("|---|---|" + "--:|" * 5)
    for dataset in ("wdbc", "digits"):
        point = f"dataset={dataset}", "model.repetitions=10", f"samples={ROWS}"
        model, data = stored_model(*point)
        least = None
        for attack, steps in ((name, own) for name, ladder in STEPS.items() for own in ladder):
            cell, _ = default_cell(*point, f"attack={attack}", f"attack.steps={steps}")
            found = cell.attack.run(model, replace(data, test=data.valid), Bench(cell.seed)).samples
            least = found["distance"] if least is None else least
            columns = (
                found["distance"],
                found["distance"] / least,
                found["queries"],
                found["seconds"],
            )
            distance, ratio, queries, seconds = map(np.median, columns)
            figures = f"{distance:.3f} | {ratio:.3f} | {queries:,.0f} | {1e3 * seconds:.0f}"
            print(f"| {dataset} | {attack} | {steps} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
