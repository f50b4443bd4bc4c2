"""What SLURM knows of a sweep's jobs. It asks `squeue`, which works without accounting."""

import getpass
import logging
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from pcbench.errors import PcbenchError

ENDED = {
    *("COMPLETED", "FAILED", "CANCELLED", "TIMEOUT", "OUT_OF_MEMORY"),
    *("PREEMPTED", "NODE_FAIL", "BOOT_FAIL", "DEADLINE", "REVOKED"),
}
# A pending job with such a reason would wait for ever.
STUCK = re.compile(
    "launch failed|DependencyNeverSatisfied|BadConstraints|Partition(TimeLimit|Config)"
    "|PerJob|Invalid(Account|QOS)|JobHoldMaxRequeue"
)
ORDINARY_WAITS = {"None", "Priority", "Resources", "Dependency", "JobArrayTaskLimit", "BeginTime"}
OUTAGE_SECONDS = 900  # how long the controller may be silent
COMMAND_SECONDS = 120

log = logging.getLogger(__name__)


class Queue:
    """The user's jobs of one name."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.active: set[str] = set()
        self._selection = [f"--name={name}", f"--user={getpass.getuser()}"]
        self._explained = set(ORDINARY_WAITS)
        self._ended: dict[str, tuple[str, float]] = {}

    def refresh(self) -> Self:
        listing = _slurm(
            "squeue", "-h", "-r", "-a", "-t", "all", "-o", "%i|%T|%r", *self._selection
        )
        self.active = set()
        for job, state, reason in (line.split("|", 2) for line in listing.splitlines()):
            if state == "PENDING" and STUCK.search(reason):
                subprocess.run(["scancel", job], check=False)
                state = f"CANCELLED (it could never start: {reason})"
            elif state not in ENDED:
                if state == "PENDING" and reason not in self._explained:
                    log.info("SLURM is holding jobs back: %s", reason)
                    self._explained.add(reason)
                self.active.add(job)
                self._ended.pop(job, None)
                continue
            self._ended.setdefault(job, (state, time.monotonic()))
        return self

    def last_seen(self, job: str) -> tuple[str, float]:
        """The state in which a job ended, and when we learnt of it. SLURM soon forgets jobs, and
        keeps no entry for each task of an array that was cancelled before it started."""
        return self._ended.setdefault(job, ("CANCELLED or forgotten", time.monotonic()))

    @contextmanager
    def cancelled_on_interrupt(self) -> Iterator[None]:
        try:
            yield
        except (KeyboardInterrupt, GeneratorExit):  # the second, if it met a launcher's caller
            subprocess.run(["scancel", *self._selection], check=False)
            raise


def array_limit() -> int:
    config = _slurm("scontrol", "show", "config")
    limits = re.findall(r"(?:MaxArraySize\s*=\s*|max_array_tasks=)(\d+)", config)
    return max(1, min(map(int, limits)))


def _slurm(*command: str) -> str:
    deadline = time.monotonic() + OUTAGE_SECONDS
    while True:
        try:
            return subprocess.run(
                command, capture_output=True, text=True, check=True, timeout=COMMAND_SECONDS
            ).stdout
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            cause = f"{command[0]} does not answer ({str(error.stderr or 'time-out').strip()})."
            if time.monotonic() > deadline:
                raise PcbenchError(f"{cause} Run the same command again later.") from error
            log.warning("%s Trying again.", cause)
            time.sleep(30)
