"""See a plan through: launch what the store lacks, in rounds, until every cell has a record."""

import logging
import math
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from pcbench.results.metrics import shown_in
from pcbench.results.record import RECORD_FILE, Record
from pcbench.sweep.backlog import Backlog
from pcbench.sweep.launchers.base import Launcher
from pcbench.sweep.plan import PlannedCell
from pcbench.sweep.recording import Failure, record_success
from pcbench.sweep.task import Done, Ending, Evaluation, Lost, Postponed, Task

POLL_SECONDS = 1
ATTEMPTS = 4  # of a job that the cluster takes away without requeueing it

log = logging.getLogger(__name__)


class Driver:
    def __init__(self, cells: Sequence[PlannedCell], launcher: Launcher, folder: Path) -> None:
        self.launcher, self.folder = launcher, folder
        self.open = {planned.folder: planned for planned in cells}
        self.failures: dict[Path | None, Failure] = {}
        self._endings: Counter[object] = Counter()

    def run(self, backlog: Backlog) -> None:
        """There is a second round only if another process was in the way, or a node failed."""
        announced = False
        while True:
            for planned, model, result in backlog.finished:
                record_success(planned, model, result, model_reused=True, result_reused=True)
                del self.open[planned.folder]
            stages = backlog.stages()
            total = sum(map(len, stages))
            began = time.monotonic()
            with closing(self.launcher.run(stages, self.folder)) as endings:
                for number, (task, ending) in enumerate(endings, 1):
                    if news := self._settle(task, ending):
                        left = _time_left(time.monotonic() - began, number, total)
                        log.info("[%d/%d%s] %s%s", number, total, left, task.label(), news)
            if not self.open:
                return
            if backlog.elsewhere and not announced:
                log.info("Waiting for work that another sweep is doing.")
                announced = True
            time.sleep(POLL_SECONDS)
            backlog = Backlog.of(self.open.values())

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
                    if self.open.pop(planned.folder, None):
                        self.failures[planned.folder] = ending
                return f": failed. {ending.message}"
            case Done() if isinstance(task, Evaluation) and task.planned.folder:
                self.open.pop(task.planned.folder, None)
                return headline(task.planned.folder)
            case Postponed():
                return None
        return ": done"


def _time_left(seconds: float, done: int, total: int) -> str:
    """As if the tasks to come were like those so far."""
    minutes = seconds / 60 * (total - done) / done
    return f", about {math.ceil(minutes)} min left" if seconds > 10 and done < total else ""


def headline(folder: Path) -> str:
    if not (folder / RECORD_FILE).exists():  # a network file system may show it later
        return ": done"
    record = Record.read(folder / RECORD_FILE)
    metrics = record.metrics
    lines = [
        "  ".join(f"{name} {metrics[name]:.3f}" for name in shown_in("log") if name in metrics)
    ]
    if metrics.get("attack/clean_ll") not in (None, metrics.get("clean/ll")):
        lines.append(f"The attacked sample's own clean ll is {metrics['attack/clean_ll']:.3f}")
    lines += [f"Warning: {warning}" for warning in record.warnings]
    return "".join(f"\n  {line}" for line in lines)
