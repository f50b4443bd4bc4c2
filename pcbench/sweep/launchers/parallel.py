"""Worker processes on this machine. One that dies loses its own job alone."""

import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

from pydantic import PositiveInt

from pcbench.sweep.launchers.base import Launcher, Stages
from pcbench.sweep.recording import Failure
from pcbench.sweep.task import Ending, Lost, Task

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
DEFAULT_WORKERS = 8  # at most: each needs about a gigabyte


class Parallel(Launcher):
    workers: PositiveInt | None

    def run(self, stages: Stages, folder: Path) -> Generator[tuple[Task, Ending]]:
        from joblib import cpu_count  # knows of CPU affinity and container quotas

        cores = cpu_count()
        count = self.workers or min(cores, DEFAULT_WORKERS)
        workers = [_Worker(slot, max(1, cores // count), folder) for slot in range(count)]
        try:
            for stage in stages:
                waiting = deque(stage)
                while waiting or any(worker.task for worker in workers):
                    for worker in workers:
                        if waiting and not worker.task:
                            worker.give(waiting.popleft())
                    ready = wait([worker.pipe for worker in workers if worker.task])
                    yield from (w.collect() for w in workers if w.task and w.pipe in ready)
        finally:
            for worker in workers:
                worker.stop()


class _Worker:
    """Its process lasts from job to job, since importing torch takes seconds."""

    pipe: Connection

    def __init__(self, slot: int, threads: int, folder: Path) -> None:
        self.slot, self.threads = slot, threads
        self.log_file = folder / "logs" / f"worker-{slot}.log"
        self.task: Task | None = None
        self.process: multiprocessing.process.BaseProcess | None = None

    def give(self, task: Task) -> None:
        if not (self.process and self.process.is_alive()):
            context = multiprocessing.get_context("spawn")  # CUDA does not survive a fork
            self.pipe, far_end = context.Pipe()
            arguments = far_end, self.slot, self.threads, self.log_file
            self.process = context.Process(target=_serve, args=arguments)
            self.process.start()
            far_end.close()
        self.task = task
        with suppress(OSError):  # if it has just died, `collect` will say so
            self.pipe.send(task)

    def collect(self) -> tuple[Task, Ending]:
        assert self.task is not None
        assert self.process is not None
        task, self.task = self.task, None
        try:
            ending: Ending = self.pipe.recv()
        except (EOFError, OSError):
            self.process.join()
            code = self.process.exitcode or 0
            how = (
                f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with {code}"
            )
            return task, Lost(f"Its worker {how}. See {self.log_file}.")
        if isinstance(ending, Failure) and ending.blames_the_gpu():
            self.stop()
        return task, ending

    def stop(self) -> None:
        if self.process:
            self.pipe.close()
            self.process.join(0 if self.task else 10)
            self.process.kill()  # its progress is on disk already
            self.process.join()


def _serve(pipe: Connection, slot: int, threads: int, log_file: Path) -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the sweep, which then stops us
    threading.Thread(target=_end_with_parent, daemon=True).start()
    log_file.parent.mkdir(parents=True, exist_ok=True)
    with log_file.open("a") as file:
        for stream in (1, 2):
            os.dup2(file.fileno(), stream)
    logging.basicConfig(format="%(message)s")
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
    threadpool_limits(threads)  # NumPy has read those variables already

    import torch

    torch.set_num_threads(threads)
    with suppress(EOFError):
        while True:
            task: Task = pipe.recv()
            if task.planned.cell.trainer.devices == 1 and not torch.cuda.is_initialized():
                os.environ.update(own_gpu(slot, torch.cuda.device_count()))
            pipe.send(task.run())


def own_gpu(slot: int, gpus: int) -> dict[str, str]:
    """The environment that deals the visible GPUs out among the workers."""
    if gpus < 2:
        return {}
    visible = os.environ.get("CUDA_VISIBLE_DEVICES") or ",".join(map(str, range(gpus)))
    return {"CUDA_VISIBLE_DEVICES": visible.split(",")[slot % gpus]}


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
