"""A training step of the default rat on mixed tables, against a Gaussian one of as many parameters.

The target: at most 1.5 times its cost. The Gaussian circuit has the same sums, and as many columns
as bring its parameters closest.
"""

from collections.abc import Callable

import numpy as np
import torch

from benchmarks.common import machine, seconds, spread
from pcbench.circuits.category_trees import sizes_of
from pcbench.circuits.leaves import Family, gaussian
from pcbench.circuits.mixed import mixed
from pcbench.circuits.rat import RatSpn
from pcbench.circuits.region_graph import random_leaf_scopes
from pcbench.data.preprocessing import BIT, NUMBER
from pcbench.training.isolation import isolated

ROUNDS = 30
TABLES = {
    "like Adult": [*[NUMBER] * 6, 8, 16, 7, 14, 6, 5, 2, 41],
    "like mushrooms": [6, 4, 10, 2, 9, 2, 2, 2, 12, 2, 4, 4, 4, 9, 9, 1, 4, 3, 5, 9, 6, 7],
    "3 numbers, a bit and a category": [NUMBER, NUMBER, NUMBER, BIT, 3],
    "100 numbers, 50 bits and 50 categories": [NUMBER] * 100 + [BIT] * 50 + [3, 5, 8, 20, 4] * 10,
    "300 numbers and a category": [NUMBER] * 300 + [10],
}


def circuit(variables: int, family: Family) -> RatSpn:
    return RatSpn(variables, random_leaf_scopes(variables, 3, 50, 0, 2), 3, 10, 10, 2, family)


def step(model: RatSpn, x: torch.Tensor) -> Callable[[], None]:
    optimizer = torch.optim.Adam(model.parameters(), 0.01, fused=True)

    def run() -> None:
        optimizer.zero_grad()
        model.log_prob(x).mean().neg().backward()
        optimizer.step()

    return run


def line(levels: list[int], rows: int) -> str:
    sizes, numbers = sizes_of(levels), np.equal(levels, NUMBER)
    random = np.random.default_rng(0)
    shape = rows, len(levels)
    x = np.where(numbers, random.normal(size=shape), random.integers(sizes, size=shape))
    columns = round(np.where(numbers, 2, sizes).sum() / 2)
    ours, plain = circuit(len(levels), mixed(levels, 0.01)), circuit(columns, gaussian(0.01))
    steps = {"ours": step(ours, ours.as_rows(x)), "plain": step(plain, torch.randn(rows, columns))}
    times = seconds(steps, ROUNDS)
    return (
        f"{ours.count_parameters():,} | {plain.count_parameters():,} | {rows:,} "
        f"| {spread(1e3 * times['ours'])} | {spread(times['ours'] / times['plain'])}"
    )


@isolated()
def main() -> None:
    print(f"{machine()}\n")
    print("| table | parameters | Gaussian | rows | step, ms | over the Gaussian's |")
    print("|---|" + "--:|" * 5)
    for name, levels in TABLES.items():
        for rows in (100, 1000):
            print(f"| {name} | {line(levels, rows)} |", flush=True)


if __name__ == "__main__":
    main()
