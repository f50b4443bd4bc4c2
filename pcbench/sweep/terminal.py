"""What a running sweep says: its jobs' figures, its warnings, and the time left."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pcbench.results.metrics import METRICS, shown_in
from pcbench.results.record import RECORD_FILE, Record

QUIET_SECONDS = 10  # before that, the pace is mostly that of imports


class Progress:
    """Each task to come is taken to last as long as those of its type did, or else all so far."""

    def __init__(self, tasks: Iterable[object], now: float) -> None:
        self._total, self._done = Counter(map(type, tasks)), Counter[type]()
        self._seconds, self._last = defaultdict[type, float](float), now

    def after(self, task: object, now: float) -> str:
        self._done[type(task)] += 1
        self._seconds[type(task)] += now - self._last
        self._last, done, spent = now, self._done.total(), sum(self._seconds.values())
        left = sum(
            count * (self._seconds[kind] / self._done[kind] if self._done[kind] else spent / done)
            for kind, count in (self._total - self._done).items()
        )
        count = f"{done}/{self._total.total()}"
        return f"{count}, about {_duration(left)} left" if spent > QUIET_SECONDS and left else count


def _duration(seconds: float) -> str:
    hours, minutes = divmod(math.ceil(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


class Headlines:
    """A record's main figures, and those of its warnings that no earlier record had."""

    def __init__(self) -> None:
        self.warns = True
        self._warned: set[str] = set()
        self.repeats = 0  # records with a warning that was left out

    def of(self, folder: Path) -> str:
        if not (folder / RECORD_FILE).exists():  # a network file system may show it later
            return ": done"
        record = Record.read(folder / RECORD_FILE)
        metrics = record.metrics
        names = (name for name in shown_in("log") if name in metrics and _applies(name, record))
        lines = ["  ".join(f"{name} {metrics[name]:.3f}" for name in names)]
        if metrics.get("attack/clean_ll") not in (None, metrics.get("clean/ll")):
            lines.append(f"The attacked sample's own clean ll is {metrics['attack/clean_ll']:.3f}")
        by_wording = {re.sub(r"\b\d+\b", "", own): own for own in record.warnings if self.warns}
        lines += [f"Warning: {own}" for key, own in by_wording.items() if key not in self._warned]
        self.repeats += not self._warned.isdisjoint(by_wording)
        self._warned |= by_wording.keys()
        return "".join(f"\n  {line}" for line in lines)


def _applies(name: str, record: Record) -> bool:
    kind = record.kinds.attack
    if name == "attacked/accuracy" and kind.minimises and not kind.proves:
        return record.metrics[name] > 0  # without a budget, it is meant to fool every row
    return METRICS[name].minimising in (None, kind.minimises)


@contextmanager
def without_repeats() -> Iterator[None]:
    """A table that is read again says the same again, and so does W&B for every run."""
    with ExitStack() as stack:
        for handler in logging.getLogger().handlers:
            handler.addFilter(once := _Once())
            stack.callback(handler.removeFilter, once)
        yield


class _Once(logging.Filter):
    def __init__(self) -> None:
        super().__init__()
        self._seen: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith(("pcbench.data.", "pcbench.sweep.wandb.")):
            return True  # a launcher repeats itself to show that it is still waiting
        new = record.getMessage() not in self._seen
        self._seen.add(record.getMessage())
        return new
