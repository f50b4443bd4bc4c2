"""Keep enough jobs in the queue until every task on a board has ended."""

import logging
import time
from collections.abc import Generator
from pathlib import Path

from pcbench.sweep.launchers.board import Board, Claim
from pcbench.sweep.launchers.slurm_intake import Intake
from pcbench.sweep.launchers.slurm_queue import CLUSTERS_FAULT, FAILED_LAUNCH, End, Queue
from pcbench.sweep.task import Ending, Lost

FILE_DELAY_SECONDS = 60  # how long a network file system may hide what a job wrote
REMINDER_SECONDS = 600  # the longest silence
LAUNCHES = 4  # submissions whose jobs end without a task, while nothing else moves either

log = logging.getLogger(__name__)


class Watch:
    def __init__(self, board: Board, queue: Queue, intake: Intake, at_once: int) -> None:
        self.board, self.queue, self.intake, self.at_once = board, queue, intake, at_once
        self.unfinished = {*board.open(), *(claim.number for claim in board.claims())}
        self._jobs: dict[str, int] = {}  # whose end is not accounted for, with their submission
        self._submissions = 0
        self._fruitless: set[int] = set()
        self._halt = ""  # why no job is added, and why the open tasks fail when none is left
        self._cancelled = ""
        self._seen = set[Claim]()
        self._spoke = time.monotonic()

    def endings(self, poll_seconds: float) -> Generator[tuple[int, Ending]]:
        while True:
            for number, ending in self._poll():
                if number in self.unfinished:
                    self.unfinished.remove(number)
                    self._spoke = time.monotonic()
                    yield number, ending
            if not self.unfinished:
                break
            self._remind()
            time.sleep(poll_seconds)
        self.queue.cancel("--state=PENDING")  # the others leave by themselves

    def _poll(self) -> list[tuple[int, Ending]]:
        active = self.queue.refresh().active  # first: an ended job has written all that it will
        claims, left = self.board.claims(), self.board.left()
        endings = list(self.board.collect())
        if endings or not self._seen.issuperset(claims):
            self._fruitless.clear()
        self._seen = set(claims)
        # Any that outlive a cancellation show that it was not meant for the whole sweep.
        if any(job.state in ("RUNNING", "PENDING") for job in active.values()):
            self._cancelled = ""
        held = {claim.job: claim for claim in claims}
        for job in {*active, *held}:
            self._jobs.setdefault(job, 0)
        for job in self._jobs.keys() - active.keys():
            endings += self._account_for(job, held.get(job), job in left)
        if reason := self._halt or self._cancelled:
            if not self._jobs:
                endings += [(number, Lost(reason)) for number in sorted(self.unfinished)]
        elif len(self._fruitless) < LAUNCHES:
            self._top_up(set(held), left)
        return endings

    def _account_for(self, job: str, claim: Claim | None, left: bool) -> list[tuple[int, Ending]]:
        end = self.queue.end_of(job)
        unsure = end.state == "COMPLETED" or (end.state == "FORGOTTEN" and claim is not None)
        # A job gives up its claim before it leaves, so one that is still listed is stale.
        if unsure and (claim or not left) and time.monotonic() - end.since < FILE_DELAY_SECONDS:
            return []
        submission, story = self._jobs.pop(job), self._story(job, end)
        held = bool(FAILED_LAUNCH.search(end.reason))
        if end.reason and not held:
            self._halt = (
                f"SLURM would never start its job: {end.reason}. Check launcher's settings."
            )
        elif not held and (
            end.state == "CANCELLED" or (end.state == "FORGOTTEN" and not (claim or left))
        ):
            self._cancelled = "The sweep's SLURM jobs were cancelled before it began."
        elif not (claim or left):
            if submission not in self._fruitless:
                log.info("%s", story)
            self._fruitless.add(submission)
        if len(self._fruitless) >= LAUNCHES and not self._jobs:
            self._halt = self._halt or f"Jobs keep ending before they take a task. {story}"
        if not claim:
            return []
        self.board.release(claim)
        return [(claim.number, Lost(story, retry=held or end.state in CLUSTERS_FAULT))]

    def _story(self, job: str, end: End) -> str:
        if end.reason:
            return f"SLURM job {job} could not start: {end.reason}."
        state = "CANCELLED or was forgotten" if end.state == "FORGOTTEN" else end.state
        return f"SLURM job {job} ended as {state}, without a result. See {self._log(job)}."

    def _log(self, job: str) -> Path:
        from submitit.core.utils import JobPaths

        return JobPaths(self.board.folder.parent, job, task_id=0).stdout

    def _top_up(self, busy: set[str], left: set[str]) -> None:
        """One job for each task that is ready, less the jobs that will soon ask for one."""
        jobs = {name: job.state for name, job in self.queue.active.items() if name not in left}
        if set(jobs.values()) == {"COMPLETING"}:
            return  # they may all have been cancelled
        wanted = min(len(self.board.ready()) - len(jobs.keys() - busy), self.at_once - len(jobs))
        if submitted := self.intake.submit(wanted):
            self._submissions += 1
            self._jobs |= dict.fromkeys(submitted, self._submissions)

    def _remind(self) -> None:
        if time.monotonic() - self._spoke >= REMINDER_SECONDS:
            self._spoke = time.monotonic()
            if not self.board.folder.exists():
                self._halt = f"{self.board.folder} was deleted during the sweep."
            obstacle = self.intake.obstacle and f" No room for more: {self.intake.obstacle}"
            log.info(
                "Tasks left: %d. Jobs: %s.%s", len(self.unfinished), self.queue.summary(), obstacle
            )
