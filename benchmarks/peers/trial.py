"""Time one library on one workload, in a process of its own. Prints a JSON line for each result.

Usage: python -m benchmarks.peers.trial LIBRARY FOLDER
"""

import json
import os
import resource
import sys
import time
from importlib import import_module
from pathlib import Path

import torch
from torch import Tensor

import pcbench
from benchmarks.memory import peak_mb
from benchmarks.peers.workload import Job, UnsupportedError, Workload

BATCHES = (100, 1000)
SECONDS_PER_JOB = 1.0
MIN_ROUNDS = 5
SLOW_SECONDS = 2.0  # a slower call is timed twice only, and is not tried on a larger batch
MEMORY_SHARE = 0.7  # of the machine's, so that a greedy library fails instead of swapping


def main(library: str, folder: str) -> None:
    saved = torch.load(Path(folder, "data.pt"))
    on_gpu = torch.cuda.is_available() and "max_depth" not in saved["settings"]  # cnet: CPU only
    device = torch.device("cuda" if on_gpu else "cpu")
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    if not torch.cuda.is_available():
        limit = int(MEMORY_SHARE * os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    adapter = import_module(f"{__package__}.with_{library}")
    _load_torch_machinery()
    before = _peak_mb(device)
    circuit = pcbench.load(Path(folder, "model.pt")).to(device)  # its weights count as memory
    workload = Workload(circuit, saved["settings"], saved["train"].to(device), saved["valid"])
    try:
        makers = adapter.jobs(workload)
    except UnsupportedError as error:
        _say(unsupported=str(error))
        return

    def measure(name: str, job: Job, x: Tensor) -> bool:
        """Whether a larger batch is worth a try."""
        try:
            seconds = _time(job, x)
        except (RuntimeError, MemoryError) as error:
            if isinstance(error, RuntimeError) and "memory" not in str(error):
                raise
            _say(job=name, rows=len(x), failure="out of memory")
            return False
        _say(job=name, rows=len(x), seconds=seconds, mb=_peak_mb(device) - before)
        return len(seconds) > 1

    if "learning" in makers:
        measure("learning", makers["learning"](), workload.train)
        return
    # The peak only ever rises, so each gradient step comes before all that needs more.
    quick = {name: name in makers for name in ("forward", "gradient")}
    for rows in BATCHES:
        for name in quick:
            quick[name] = quick[name] and measure(name, makers[name](), workload.train[:rows])
    if "EM" in makers:
        step = makers["EM"]()
        all(measure("EM", step, workload.train[:rows]) for rows in BATCHES)


def _time(job: Job, x: Tensor) -> list[float]:
    def once() -> float:
        start = time.perf_counter()
        job(x)
        if x.is_cuda:
            torch.cuda.synchronize()
        return time.perf_counter() - start

    first = once()
    if first > SLOW_SECONDS and x.is_cpu:  # on a GPU, the first call may compile kernels
        return [min(first, once())]
    seconds: list[float] = []
    while len(seconds) < MIN_ROUNDS or sum(seconds) < SECONDS_PER_JOB:
        seconds.append(once())
    return seconds


def _load_torch_machinery() -> None:
    """The first optimiser imports much of torch, which is no library's own memory."""
    torch.optim.Adam([torch.zeros(1, requires_grad=True)]).step()


def _peak_mb(device: torch.device) -> float:
    if device.type == "cuda":
        return torch.cuda.max_memory_allocated() / 1e6
    return peak_mb()


def _say(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
