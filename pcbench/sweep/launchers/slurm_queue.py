"""What SLURM knows of a sweep's jobs. It asks `squeue`, which works without accounting."""

import getpass
import logging
import re
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

from pcbench.sweep.launchers import slurm_commands as slurm

CLUSTERS_FAULT = {"PREEMPTED", "NODE_FAIL", "BOOT_FAIL", "TIMEOUT"}  # the last, if not requeued
ENDED = {"COMPLETED", "FAILED", "CANCELLED", "OUT_OF_MEMORY", "DEADLINE", "REVOKED"}
ENDED |= CLUSTERS_FAULT
WAITING = {"PENDING", "REQUEUE_HOLD", "RESV_DEL_HOLD", "SPECIAL_EXIT"}
# The names are those of SLURM's job_state_reason.c. No job's end makes room for such a request.
HOPELESS = re.compile(
    "BadConstraints|Partition(TimeLimit|Config)|(QOS|Assoc)Max\\w+Per(Job|Node)|QOSMin"
    "|MaxMemPerLimit|Invalid(Account|QOS)|(Account|QOS)NotAllowed|Reservation(Deleted|Invalid)"
    "|DependencyNeverSatisfied"
)
# SLURM itself holds the job, and will not release it.
FAILED_LAUNCH = re.compile("fail.* requeued held|JobHoldMaxRequeue", re.IGNORECASE)
ORDINARY_WAITS = {"None", "Priority", "Resources", "JobArrayTaskLimit", "BeginTime"}

log = logging.getLogger(__name__)


class Job(NamedTuple):
    state: str
    partition: str
    reason: str


class End(NamedTuple):
    state: str
    since: float
    reason: str = ""  # why we cancelled it


class Queue:
    """The user's jobs of one name."""

    def __init__(self, name: str, patience_seconds: float) -> None:
        self.name, self.patience_seconds = name, patience_seconds
        self.active: dict[str, Job] = {}
        self.records = 0  # with those of ended jobs, which count against MaxJobCount for a while
        self._user = f"--user={getpass.getuser()}"
        self._explained = set(ORDINARY_WAITS)
        self._hopeless_since: dict[str, float] = {}
        self._ended: dict[str, End] = {}

    def refresh(self) -> Self:
        """Also cancels the jobs that will never start."""
        options = ("-h", "-r", "-a", "-t", "all", "-o", "%i|%T|%P|%r")
        listing = slurm.ask("squeue", *options, f"--name={self.name}", self._user)
        rows = (line.split("|", 3) for line in listing.splitlines())
        jobs = {row[0]: Job(*row[1:]) for row in rows if len(row) == 4}
        now, doomed = time.monotonic(), []
        self._hopeless_since = {
            name: self._hopeless_since.get(name, now) for name in jobs if _hopeless(jobs[name])
        }
        self.active, self.records = {}, len(jobs)
        for name, job in jobs.items():
            if job.state in ENDED:
                self._ended.setdefault(name, End(job.state, now))
            elif _failed_to_launch(job) or self._has_lasted(name, now):
                doomed.append(name)
                self._ended.setdefault(name, End("CANCELLED", now, job.reason))
            else:
                self.active[name] = job
                self._ended.pop(name, None)
                if job.state in WAITING and job.reason not in self._explained:
                    log.info("SLURM is holding jobs back: %s", job.reason)
                    self._explained.add(job.reason)
        if doomed:
            slurm.cancel(*doomed)
        return self

    def end_of(self, job: str) -> End:
        """SLURM soon forgets jobs, and keeps no entry for each task of an array that was cancelled
        before it started."""
        return self._ended.setdefault(job, End("FORGOTTEN", time.monotonic()))

    def summary(self) -> str:
        kinds = Counter(
            job.state.lower() + f" ({job.reason})" * (job.reason != "None")
            for job in self.active.values()
        )
        return ", ".join(f"{count} {kind}" for kind, count in kinds.most_common()) or "none"

    def user_has_jobs(self) -> bool:
        """Of any name."""
        return bool(slurm.ask("squeue", "-h", "-a", "-o", "%i", self._user).strip())

    def cancel(self, *filters: str) -> None:
        slurm.cancel(f"--name={self.name}", self._user, *filters)

    @contextmanager
    def cancelled_on_interrupt(self) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, GeneratorExit):  # the second, if it met a launcher's caller
            self.cancel()
            raise

    def _has_lasted(self, job: str, now: float) -> bool:
        since = self._hopeless_since.get(job)
        return since is not None and now - since >= self.patience_seconds


def _hopeless(job: Job) -> bool:
    """Of several partitions, SLURM shows the reason of one, while another may fit."""
    return job.state in WAITING and "," not in job.partition and bool(HOPELESS.match(job.reason))


def _failed_to_launch(job: Job) -> bool:
    return job.state in WAITING and bool(FAILED_LAUNCH.search(job.reason))
