"""Hand SLURM as many jobs as it will take. Most of its submit limits show only in a refusal."""

import logging
import re
import time
from collections.abc import Callable

from pcbench.errors import PcbenchError
from pcbench.sweep.launchers import slurm_commands as slurm
from pcbench.sweep.launchers.slurm_queue import HOPELESS, Queue

# The first is all that an older sbatch says of a submit limit, but also of a limit on size or time.
NO_ROOM = re.compile(
    "job submit limit|SubmitJob|queue full|Unable to create job record|temporarily"
    "|Unable to contact slurm controller|Socket timed out"
)
PAUSE_SECONDS = 60  # after a single job was refused, unless one of ours ends before

log = logging.getLogger(__name__)


class RefusedError(Exception):
    """With what `sbatch` said."""


class Intake:
    def __init__(self, queue: Queue, sbatch: Callable[[int], list[str]], most: int | None) -> None:
        """`sbatch` submits an array of so many jobs, at `most`, and returns their ids."""
        self.queue, self.sbatch = queue, sbatch
        largest, records = slurm.limits()
        self.size = self.largest = min(most or largest, largest)
        # sbatch blocks for minutes at MaxJobCount, and other users need room too.
        self.share = max(1, records // 2)
        self.obstacle = ""  # why the last jobs were not submitted
        self._explained: set[str] = set()
        self._paused = 0.0, 0  # until this time, while so many jobs are active
        self._alone_since: float | None = None

    def submit(self, wanted: int) -> list[str]:
        if time.monotonic() < self._paused[0] and len(self.queue.active) >= self._paused[1]:
            return []
        self.obstacle = ""
        room, jobs = self.share - self.queue.records, list[str]()
        if wanted > 0 >= room:
            self._meet(f"this sweep has its share of MaxJobCount, {self.share} recent jobs")
        while (count := min(min(wanted, room) - len(jobs), self.size)) > 0:
            try:
                jobs += self.sbatch(count)
            except RefusedError as refusal:
                self._judge(str(refusal), alone=count == 1 and not jobs)
                self.size = max(1, count // 2)
                if count == 1:
                    active = len(self.queue.active) + len(jobs)
                    self._paused = time.monotonic() + PAUSE_SECONDS, active
                    break
            else:
                self.size = min(2 * self.size, self.largest)
                self._alone_since = None
        return jobs

    def _judge(self, answer: str, alone: bool) -> None:
        """Raise unless waiting may help. It does not if a policy keeps refusing the only job."""
        now = time.monotonic()
        if not (alone and "policy" in answer) or self.queue.user_has_jobs():
            self._alone_since = None
        elif self._alone_since is None:
            self._alone_since = now
        since = self._alone_since
        lasted = since is not None and now - since >= self.queue.patience_seconds
        if lasted or HOPELESS.search(answer) or not NO_ROOM.search(answer):
            going_on = " Those in the queue go on." if self.queue.active else ""
            raise PcbenchError(f"SLURM refused the jobs.{going_on}\n{answer}")
        self._meet(answer.splitlines()[0].removeprefix("sbatch: error: "))

    def _meet(self, obstacle: str) -> None:
        if obstacle not in self._explained:
            self._explained.add(obstacle)
            log.info("Further jobs will be submitted when SLURM has room: %s", obstacle)
        self.obstacle = obstacle
