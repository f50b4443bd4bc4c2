"""Learning a cutset network, and searching it exactly. Each dataset gets a process of its own, so
that the peak memory is its own too."""

import time
from concurrent.futures import ProcessPoolExecutor

import pcbench
from benchmarks.common import default_cell, machine
from benchmarks.memory import peak_mb

H = 5


def measure(dataset: str) -> str:
    cell, data = default_cell(f"dataset={dataset}", "model=cnet")
    start = time.perf_counter()
    paths, parents = cell.model.lay_out(data, seed=0)
    model = cell.model.build((paths, parents), data)
    learned = time.perf_counter()
    pcbench.worst_case(model, data.test.x, H)
    searched = time.perf_counter()
    peak = peak_mb() / 1000
    return (
        f"| {dataset} | {len(paths)} | {learned - start:.1f} | {len(data.test.x):,} "
        f"| {searched - learned:.1f} | {peak:.2f} |"
    )


def main() -> None:
    print(f"Default cnet, exact search at h={H}; {machine()}\n")
    print("| dataset | leaves | learning, s | test rows | search, s | peak memory, GB |")
    print("|---|--:|--:|--:|--:|--:|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for line in pool.map(measure, ("plants", "bbc", "ad")):
            print(line)


if __name__ == "__main__":
    main()
