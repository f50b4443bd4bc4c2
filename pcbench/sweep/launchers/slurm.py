"""Job arrays through submitit. The tasks go on a board, and each job runs one after another, so
short tasks share a job, and the work goes on if the command loses its terminal."""

import logging
import os
import shutil
import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from pcbench.errors import ConfigError
from pcbench.sweep.launchers.base import Launcher, Stages
from pcbench.sweep.launchers.board import Board
from pcbench.sweep.launchers.slurm_commands import clean_environment
from pcbench.sweep.launchers.slurm_intake import Intake, RefusedError
from pcbench.sweep.launchers.slurm_job import Worker
from pcbench.sweep.launchers.slurm_queue import Queue
from pcbench.sweep.launchers.slurm_watch import Watch
from pcbench.sweep.store import BusyError, digest, locked
from pcbench.sweep.task import Ending, Task

WARNING_SECONDS = 30  # before the time limit, a job is told to requeue itself

log = logging.getLogger(__name__)


class Slurm(Launcher):
    partition: str | None
    account: str | int | None
    qos: str | None
    constraint: str | None
    gpus: Literal[0, 1]  # a job uses one device
    gpu_type: str | None
    cpus: PositiveInt
    memory_gb: PositiveFloat
    minutes: int = Field(ge=2)
    requeues: NonNegativeInt
    array_parallelism: PositiveInt
    array_size: PositiveInt | None
    setup: list[str]
    poll_seconds: PositiveFloat
    patience_minutes: NonNegativeFloat

    def prepare(self, folder: Path) -> None:
        """See the jobs of an earlier run of this sweep through, rather than submit them again."""
        if not all(map(shutil.which, ("sbatch", "squeue", "srun"))):
            raise ConfigError("launcher=slurm needs SLURM's commands. Run it on a login node.")
        if ignored := sorted(name for name in os.environ if name.startswith("SBATCH_")):
            log.info("Ignoring %s. Use launcher.account and the like.", ", ".join(ignored))
        with self._in_charge(folder) as queue:
            for board in Board.found_in(folder / "logs"):
                if board.posted() and queue.refresh().active:
                    log.info(
                        "Waiting for the jobs of an earlier run. To end them: scancel -n %s",
                        queue.name,
                    )
                    watch = self._watch(board, queue)
                    for _ in watch.endings(self.poll_seconds):
                        log.info("Tasks left of the earlier run: %d", len(watch.unfinished))
                board.remove()

    def check(self, stages: Stages) -> None:
        """A login node knows nothing of the compute nodes' devices."""

    def run(self, stages: Stages, folder: Path) -> Generator[tuple[Task, Ending]]:
        if not (tasks := [task for stage in stages for task in stage]):
            return
        with self._in_charge(folder) as queue:
            board = Board.post(folder / "logs", tasks)
            log.info("The jobs are named %s. Logs: %s", queue.name, folder / "logs")
            for number, ending in self._watch(board, queue).endings(self.poll_seconds):
                yield tasks[number], ending
            board.remove()

    @contextmanager
    def _in_charge(self, folder: Path) -> Iterator[Queue]:
        """One command at a time looks after a sweep's jobs."""
        lock, name = folder / "logs" / "lock", f"pcbench-{digest(str(folder.resolve()))[:8]}"
        queue = Queue(name, 60 * self.patience_minutes)
        with ExitStack() as stack:
            try:
                stack.enter_context(locked(lock, wait=False))
            except BusyError:
                log.info("Waiting for another command that is running this sweep.")
                stack.enter_context(locked(lock, wait=True))
            with queue.cancelled_on_interrupt():
                yield queue

    def _watch(self, board: Board, queue: Queue) -> Watch:
        intake = Intake(queue, partial(self._sbatch, board, queue.name), self.array_size)
        return Watch(board, queue, intake, self.array_parallelism)

    def _sbatch(self, board: Board, name: str, count: int) -> list[str]:
        from submitit import SlurmExecutor
        from submitit.core.utils import FailedJobError, FailedSubmissionError

        logs = board.folder.parent
        # A worker counts time-outs itself, for each task.
        executor = SlurmExecutor(logs, max_num_timeout=sys.maxsize)
        executor.update_parameters(**self._parameters(), job_name=name)
        try:
            with clean_environment():
                jobs = executor.submit_array([Worker(board, self.minutes, self.requeues)] * count)
        except (FailedJobError, FailedSubmissionError) as error:
            for unsent in (*logs.glob(".submission_file_*"), *logs.glob("[0-9a-f]" * 32 + ".pkl")):
                unsent.unlink()
            raise RefusedError(str(error).strip() or "sbatch failed.") from error
        return [job.job_id for job in jobs]

    def _parameters(self) -> dict[str, Any]:
        threads = f"export OMP_NUM_THREADS={self.cpus} MKL_NUM_THREADS={self.cpus}"
        return {
            "partition": self.partition,
            "account": self.account,
            "qos": self.qos,
            "constraint": self.constraint,
            "gres": ":".join(filter(None, ("gpu", self.gpu_type, "1"))) if self.gpus else None,
            "cpus_per_task": self.cpus,
            "srun_args": [f"--cpus-per-task={self.cpus}"],  # SLURM 22.05 does not pass it on
            "mem": f"{round(1024 * self.memory_gb)}M",
            "time": self.minutes,
            "signal_delay_s": WARNING_SECONDS,
            "array_parallelism": self.array_parallelism,
            "stderr_to_stdout": True,
            "wckey": None,
            # The CPUs are the job's own, so its threads may spin.
            "setup": [threads, "unset OMP_WAIT_POLICY", *self.setup],
            "additional_parameters": {"requeue": True},
        }
