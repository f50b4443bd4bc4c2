"""The accuracy that pgd leaves, beside min_norm's at the same eps, on the nine tables.

The target: within one point, in every mode and both norms. Arguments are settings, such as
`samples=100 trainer.max_steps=300`.
"""

import sys
from itertools import product

import numpy as np

from benchmarks.common import default_cell, stored_model
from benchmarks.start import TABLES
from pcbench.evaluation.bench import Bench
from pcbench.training.isolation import isolated

MODES = "baseline,discriminative,hybrid,generative,adversarial,robust,regularized"
BUDGETS = {"l2": 0.4, "linf": 0.15}
ROWS = 200
TOLERANCE = 0.01


def accuracies(table: str, mode: str, norm: str) -> tuple[float, float, float]:
    """Clean, under pgd, and under min_norm. Both norms meet the same model."""
    cell = [f"dataset={table}", f"mode={mode}", f"samples={ROWS}", *sys.argv[1:]]
    model, data = stored_model(*cell)
    clean = float((model(data.test.x).argmax(1).numpy() == data.test.y).mean())

    def distances(attack: str) -> np.ndarray:
        own, _ = default_cell(*cell, f"attack={attack}", f"norm={norm}", f"eps={BUDGETS[norm]}")
        return np.asarray(own.attack.run(model, data, Bench(own.seed)).samples["distance"])

    standing = np.isinf(distances("pgd")), distances("min_norm") > BUDGETS[norm]
    return clean, clean * standing[0].mean(), clean * standing[1].mean()


@isolated()
def main() -> None:
    print("| table | mode | norm | clean | pgd | min_norm |")
    print("|---|---|---|--:|--:|--:|")
    gaps = []
    for case in product(TABLES.split(","), MODES.split(","), BUDGETS):
        scores = accuracies(*case)
        gaps.append(scores[1] - scores[2])
        print("| {} | {} | {} | {:.3f} | {:.3f} | {:.3f} |".format(*case, *scores), flush=True)
    print(
        f"\nWithin a point: {sum(abs(gap) <= TOLERANCE for gap in gaps)} of {len(gaps)}. Equal: "
        f"{gaps.count(0)}. pgd less min_norm: {min(gaps):+z.4f} to {max(gaps):+z.4f}."
    )


if __name__ == "__main__":
    main()
