"""What a SLURM job does: run the board's tasks one after another, until none is ready."""

import logging
import signal
import time

from pcbench.sweep.launchers.board import Board, Claim
from pcbench.sweep.recording import Failure
from pcbench.sweep.task import Lost

FAILURES = 5  # in a row. The node may be at fault, and must not use up the whole sweep
NEAR_THE_LIMIT_SECONDS = 600  # a signal that comes earlier announces a pre-emption

log = logging.getLogger(__name__)


class Worker:
    def __init__(self, board: Board, minutes: int, requeues: int) -> None:
        self.board, self.minutes, self.requeues = board, minutes, requeues
        self.terminated = False
        self._first: tuple[Claim, float] | None = None  # while this run's first task lasts

    def __call__(self) -> None:
        from submitit import JobEnvironment

        logging.basicConfig(format="%(message)s")
        log.setLevel(logging.INFO)
        # SLURM kills or requeues the job soon after. Until then its task goes on.
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "terminated", True))
        self.work(JobEnvironment().job_id)

    def work(self, job: str) -> None:
        failures, first = 0, True
        while not self.terminated and failures < FAILURES and (claim := self.board.take(job)):
            if claim.time_outs > self.requeues:
                advice = "Raise launcher.minutes or launcher.requeues; its progress is kept."
                self.board.end(claim, Lost(f"It ran out of time {claim.time_outs} times. {advice}"))
                continue
            task = self.board.task(claim)
            log.info("Task: %s", task.label())
            self._first = (claim, time.monotonic()) if first else None
            ending = task.run()
            self._first, first = None, False
            self.board.end(claim, ending)
            failures = failures + 1 if isinstance(ending, Failure) else 0
            if isinstance(ending, Failure) and ending.blames_the_gpu():
                break
        self.board.leave(job)

    def checkpoint(self) -> object:
        """submitit calls this before it requeues the job. The task's progress is in the store."""
        from submitit.helpers import DelayedSubmission

        # It counts only against a task that had all of the job's time.
        if self._first:
            claim, began = self._first
            if time.monotonic() - began > 60 * self.minutes - NEAR_THE_LIMIT_SECONDS:
                self.board.count_time_out(claim)
        return DelayedSubmission(Worker(self.board, self.minutes, self.requeues))
