"""Imported and learned graphs, beside SparC, DeeProb-kit and SPFlow. Runs in the peers'
environment: python -m benchmarks.imported [search] [learnspn] [passes] [patience=SECONDS]

The PSDDs are read from circuits/ under PCBENCH_DATA. All times are the processor's.
"""

import gzip
import multiprocessing
import os
import signal
import sys
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from functools import cache, partial
from io import StringIO
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

import pcbench
from benchmarks.common import default_cell, machine, spread
from benchmarks.memory import peak_mb
from benchmarks.peers import with_pcbench
from benchmarks.peers.workload import Jobs, Workload
from pcbench.circuits.importers.deeprob import from_deeprob
from pcbench.circuits.importers.psdd import read_psdd
from pcbench.data.dataset import Dataset
from pcbench.graph import Node

BATCHES = (100, 1000)
SECONDS_PER_JOB, SLOW_SECONDS = 0.5, 1.0  # a slower call is timed once
PATIENCE = 15  # seconds, for a peer's LearnSPN
FLIPS = 5


class OutOfTime(BaseException):
    """No peer's handler catches it."""


def timed(task: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return task(), time.process_time() - start


@cache
def table(name: str) -> Dataset:
    return default_cell(f"dataset={name}")[1].unlabelled()


@cache
def psdd(name: str) -> Path:
    file = Path(os.environ.get("PCBENCH_DATA", "."), "circuits", f"{name}.psdd.gz")
    if not file.is_file():
        sys.exit(f"error: {file} is missing. Set PCBENCH_DATA.")
    return file


def search(file: Path, x: Any) -> str:
    """In a process of its own, for the sake of its peak memory."""
    from pcbench.circuits.importers.files import open_model

    model, loading = timed(lambda: open_model(file))
    worst, searching = timed(lambda: pcbench.worst_case(model, x, FLIPS))
    assert torch.equal(worst.found, worst.bound)
    return (
        f"{file.name} loads in {loading:.1f} s. Its exact search at h={FLIPS} takes "
        f"{searching:.1f} s for {len(x):,} test rows, finds {worst.found.mean():.4f}, and the "
        f"process peaks at {peak_mb():,.0f} MB.\n"
    )


@cache
def learned(learner: str, patience: float) -> tuple[Any, float]:
    """None, if it takes longer."""
    from benchmarks.peers.learners import LEARNERS

    def give_up(*_: object) -> None:
        raise OutOfTime

    signal.signal(signal.SIGPROF, give_up)
    task = partial(LEARNERS[learner], table("plants"))
    try:
        signal.setitimer(signal.ITIMER_PROF, patience)
        with redirect_stdout(StringIO()):
            return timed(task)
    except OutOfTime:
        return None, patience
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)


def learnspn(patience: float) -> None:
    from benchmarks.peers.learners import LEARNERS, QUICKEST

    cell, data = default_cell("model=learnspn", "dataset=plants")

    def ours() -> Any:
        torch.manual_seed(0)
        return cell.model.build(None, data)

    def scores(model: Any) -> str:
        with torch.no_grad():
            means = (model.log_prob(own.x).mean() for own in (data.valid, data.test))
            return " | ".join(f"{own:.3f}" for own in means)

    print("| LearnSPN on plants | seconds | validation | test | pcbench is faster by |")
    print("|---|--:|--:|--:|--:|")
    models, times = zip(*(timed(ours) for _ in range(5)), strict=True)
    print(f"| pcbench | {spread(np.array(times))} | {scores(models[0])} | |")
    for learner in LEARNERS:
        circuit, seconds = learned(learner, 0 if learner == QUICKEST else patience)
        above, both = ("> ", "– | –") if circuit is None else ("", scores(pcbench.convert(circuit)))
        factor = seconds / np.median(times)
        print(f"| {learner} | {above}{seconds:.1f} | {both} | {above}{factor:.0f}× |", flush=True)
    print()


def milliseconds(job: Callable[[Tensor], object], x: Tensor) -> np.ndarray:
    first = timed(lambda: job(x))[1]
    times = [first] if first > SLOW_SECONDS else []
    while sum(times) < SECONDS_PER_JOB:
        times.append(timed(lambda: job(x))[1])
    return np.array([1e3 * own for own in times])


def passes(name: str, root: Node, data: Dataset) -> None:
    from benchmarks.peers import nodes, with_sparc

    x, model = torch.tensor(data.train.x[: max(BATCHES)]), pcbench.convert(root)
    libraries: list[Jobs] = [
        with_pcbench.jobs(Workload(model, {}, x, x)),
        with_sparc.jobs_of(nodes.for_sparc(root), binary=True),
        nodes.deeprob_jobs(nodes.for_deeprob(root)),
    ]
    ours, *theirs = (np.asarray(jobs["forward"]()(x[:20])) for jobs in libraries)
    assert all(np.allclose(own, ours, rtol=0, atol=1e-4) for own in theirs)
    for job in ("forward", "gradient", "EM"):
        for rows in BATCHES:
            times = [
                milliseconds(own[job](), x[:rows]) if job in own else None for own in libraries
            ]
            cells = ["–" if own is None else spread(own) for own in times]
            medians = [np.nan if own is None else np.median(own) for own in times]
            cells += ["–" if np.isnan(own) else f"{own / medians[0]:.1f}×" for own in medians[1:]]
            print("|", " | ".join([name, job, f"{rows:,}", *cells]), "|", flush=True)


def main(*arguments: str) -> None:
    settings = dict(own.split("=") for own in arguments if "=" in own)
    parts = {own for own in arguments if "=" not in own} or {"search", "learnspn", "passes"}
    warnings.simplefilter("ignore")
    torch.set_flush_denormal(True)
    print(f"Processor time, as medians (quartiles); {machine()}\n")
    if "search" in parts:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(pool.submit(search, psdd("plants"), table("plants").test.x).result(), flush=True)
    if "learnspn" in parts:
        learnspn(float(settings.get("patience", PATIENCE)))
    if "passes" in parts:
        from benchmarks.peers.learners import QUICKEST

        print(
            "| circuit | job | rows | pcbench, ms | SparC | DeeProb-kit | × SparC | × DeeProb-kit |"
        )
        print("|---|---|" + "--:|" * 6)
        text = gzip.decompress(psdd("nltcs").read_bytes()).decode()
        passes("nltcs.psdd", read_psdd(text), table("nltcs"))
        (root,) = from_deeprob(learned(QUICKEST, 0)[0]).nodes
        passes("DeeProb-kit's SPN of plants", root, table("plants"))


if __name__ == "__main__":
    main(*sys.argv[1:])
