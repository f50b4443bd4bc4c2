"""Job arrays through submitit. All stages are submitted at once, each array after the last, so
the jobs go on if the command that submitted them loses its terminal."""

from __future__ import annotations

import logging
import shutil
import time
from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from pcbench.errors import ConfigError, PcbenchError
from pcbench.sweep.launchers.base import Launcher, Stages
from pcbench.sweep.launchers.slurm_queue import Queue, array_limit
from pcbench.sweep.store import digest
from pcbench.sweep.task import Ending, Lost, Task

if TYPE_CHECKING:
    from submitit import Job

WARNING_SECONDS = 30  # before the time limit, a job is told to requeue itself
FILE_DELAY_SECONDS = 60  # how long a network file system may hide a finished job's answer
CLUSTERS_FAULT = ("PREEMPTED", "NODE_FAIL", "BOOT_FAIL")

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

    def prepare(self, folder: Path) -> None:
        """Let the jobs of an earlier run of this sweep end, rather than submit them again."""
        if not all(map(shutil.which, ("sbatch", "squeue", "srun"))):
            raise ConfigError("launcher=slurm needs SLURM's commands. Run it on a login node.")
        queue = _queue(folder)
        if queue.refresh().active:
            log.info(
                "Waiting for the jobs of an earlier run. To end them: scancel -n %s", queue.name
            )
            with queue.cancelled_on_interrupt():
                while queue.refresh().active:
                    time.sleep(self.poll_seconds)

    def check(self, stages: Stages) -> None:
        """A login node knows nothing of the compute nodes' devices."""

    def run(self, stages: Stages, folder: Path) -> Generator[tuple[Task, Ending]]:
        queue = _queue(folder)
        with queue.cancelled_on_interrupt():
            running = self._submit(stages, folder, queue) if stages else {}
            while running:
                time.sleep(self.poll_seconds)
                queue.refresh()
                for job in [job for job in running if job.job_id not in queue.active]:
                    if ending := _ending(job, queue):
                        yield running.pop(job), ending

    def _submit(self, stages: Stages, folder: Path, queue: Queue) -> dict[Job[Ending], Task]:
        from submitit import SlurmExecutor
        from submitit.core.utils import FailedJobError, FailedSubmissionError

        size = self.array_size or array_limit()
        arrays = [stage[at : at + size] for stage in stages for at in range(0, len(stage), size)]
        submitted: dict[Job[Ending], Task] = {}
        after = None
        for array in arrays:
            executor = SlurmExecutor(folder / "logs", max_num_timeout=self.requeues)
            executor.update_parameters(**self._parameters(), job_name=queue.name, dependency=after)
            try:
                jobs = executor.map_array(_Requeueable(), array)
            except (FailedJobError, FailedSubmissionError) as error:
                going_on = f" The {len(submitted)} jobs before it go on." if submitted else ""
                raise PcbenchError(f"SLURM refused a job array.{going_on}\n{error}") from error
            submitted |= zip(jobs, array, strict=True)
            after = f"afterany:{jobs[0].job_id.partition('_')[0]}"
        log.info("Submitted %d jobs as %s. Logs: %s", len(submitted), queue.name, folder / "logs")
        return submitted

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


class _Requeueable:
    def __call__(self, task: Task) -> Ending:
        logging.basicConfig(format="%(message)s")
        return task.run()

    def checkpoint(self, task: Task) -> object:
        """submitit calls this before a time-out. The task's progress is in the store already."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self, task)


def _queue(folder: Path) -> Queue:
    return Queue(f"pcbench-{digest(str(folder.resolve()))[:8]}")


def _ending(job: Job[Ending], queue: Queue) -> Ending | None:
    """Of a job that has left the queue; None while its answer may still appear."""
    from submitit.core.utils import pickle_load

    state, since = queue.last_seen(job.job_id)
    try:
        kind, answer = pickle_load(job.paths.result_pickle)
    except FileNotFoundError:
        if state == "COMPLETED" and time.monotonic() - since < FILE_DELAY_SECONDS:
            return None
    else:
        if kind == "success":
            ending: Ending = answer
            return ending
    reason = f"SLURM job {job.job_id} ended as {state}, without a result. See {job.paths.stdout}."
    return Lost(reason, retry=state in CLUSTERS_FAULT)
