"""See a plan through: launch what the store lacks, in rounds, until every cell has a record."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

from pcbench.sweep.backlog import Backlog
from pcbench.sweep.launchers.base import Launcher
from pcbench.sweep.plan import PlannedCell
from pcbench.sweep.recording import Failure, record_success
from pcbench.sweep.task import Done, Ending, Evaluation, Lost, Postponed, Task
from pcbench.sweep.terminal import Headlines, Progress

POLL_SECONDS, REMINDER_SECONDS = 1, 600
ATTEMPTS = 4  # of a job that the cluster takes away without requeueing it

log = logging.getLogger(__name__)


class Driver:
    def __init__(
        self,
        cells: Sequence[PlannedCell],
        launcher: Launcher,
        folder: Path,
        on_record: Callable[[Path, bool], None] = lambda folder, computed: None,
    ) -> None:
        self.launcher, self.folder, self.on_record = launcher, folder, on_record
        self.headlines = Headlines()
        self.open = {planned.folder: planned for planned in cells}
        self.failures: dict[Path | None, Failure] = {}
        self._endings: Counter[object] = Counter()

    def run(self, backlog: Backlog) -> None:
        """There is a second round only if another process was in the way, or a node failed."""
        remind_at = time.monotonic()
        while True:
            for planned, model, result in backlog.finished:
                record_success(planned, model, result, model_reused=True, result_reused=True)
                self._close(planned, computed=False)
            stages = backlog.stages()
            progress = Progress((task for stage in stages for task in stage), time.monotonic())
            with closing(self.launcher.run(stages, self.folder)) as endings:
                for task, ending in endings:
                    place = progress.after(task, time.monotonic())
                    if news := self._settle(task, ending):
                        log.info("[%s] %s%s", place, task.label(), news)
            if not self.open:
                return
            if backlog.elsewhere and time.monotonic() >= remind_at:
                log.info("Waiting for work that another sweep is doing.")
                remind_at = time.monotonic() + REMINDER_SECONDS
            time.sleep(POLL_SECONDS)
            backlog = Backlog.of(self.open.values())

    def _close(self, planned: PlannedCell, computed: bool = True) -> bool:
        """Whether it was still open."""
        if not (planned.folder and self.open.pop(planned.folder, None)):
            return False
        with suppress(OSError):  # a full disk has failed the cell already, or will the next
            self.on_record(planned.folder, computed)
        return True

    def _settle(self, task: Task, ending: Ending) -> str | None:
        """Close the cells that this ending decides, and say what happened."""
        attempt = (type(task), task.planned.key, type(ending))
        self._endings[attempt] += 1
        if isinstance(ending, Done) and self._endings[attempt] == ATTEMPTS - 1:
            store = task.planned.store.root
            ending = Lost(f"Its work does not appear in {store}. Do all nodes share that folder?")
        if isinstance(ending, Lost):
            if ending.retry and self._endings[attempt] < ATTEMPTS:
                return f": {ending.reason} It will run again."
            ending = Failure(ending.reason)
            if any(planned.folder in self.open for planned in task.serves):
                task.fail(ending)
        match ending:
            case Failure():
                for planned in task.serves:
                    if self._close(planned):
                        self.failures[planned.folder] = ending
                return f": failed. {ending.message}"
            case Done() if isinstance(task, Evaluation) and task.planned.folder:
                self._close(task.planned)
                return self.headlines.of(task.planned.folder)
            case Postponed():
                return None
        return ": done"
