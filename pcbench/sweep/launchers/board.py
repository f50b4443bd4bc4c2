"""A sweep's tasks as files, from which jobs on any node take one after another.

A task moves from `open/` to `taken/` by a rename, which only one job can win. Its ending then
appears in `ended/`. No process has to stay alive for that to work.
"""

import json
import os
import pickle
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from pcbench.runtime.atomic import replacing, write_json
from pcbench.sweep.task import Ending, Task

NEEDS_FILE = "needs.json"


class Claim(NamedTuple):
    number: int  # the task's
    job: str
    time_outs: int = 0

    @property
    def name(self) -> str:
        return ".".join(map(str, self))


@dataclass(frozen=True)
class Board:
    folder: Path

    @classmethod
    def post(cls, parent: Path, tasks: Sequence[Task]) -> Self:
        board = cls(parent / f"tasks-{uuid.uuid4().hex[:8]}")
        for part in ("open", "taken", "ended", "left"):
            (board.folder / part).mkdir(parents=True)
        for number, task in enumerate(tasks):
            (board.folder / "open" / str(number)).write_bytes(pickle.dumps(task))
        makers = {task.makes(): number for number, task in enumerate(tasks)}
        needs = [[makers[own] for own in task.needs() if own in makers] for task in tasks]
        write_json(board.folder / NEEDS_FILE, needs)
        return board

    @classmethod
    def found_in(cls, parent: Path) -> list[Self]:
        return [cls(folder) for folder in parent.glob("tasks-" + "[0-9a-f]" * 8)]

    def posted(self) -> bool:
        return (self.folder / NEEDS_FILE).exists()

    def remove(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    def ready(self) -> list[int]:
        """The open tasks that wait for no other."""
        waiting = self.open()  # before the claims, so that no task slips between the listings
        unfinished = {*waiting, *(claim.number for claim in self.claims())}
        return [number for number in waiting if unfinished.isdisjoint(self._needs[number])]

    def open(self) -> list[int]:
        return sorted(map(int, self._names("open")))

    def claims(self) -> list[Claim]:
        parts = (name.split(".") for name in self._names("taken"))
        return [Claim(int(number), job, int(time_outs)) for number, job, time_outs in parts]

    def take(self, job: str) -> Claim | None:
        """A job that was requeued gets the task that it had."""
        if own := [claim for claim in self.claims() if claim.job == job]:
            return own[0]
        for claim in (Claim(number, job) for number in self.ready()):
            with suppress(FileNotFoundError):  # over NFS, also a rename that worked may say so
                (self.folder / "open" / str(claim.number)).rename(self._file(claim))
            if self._file(claim).exists():
                return claim
        return None

    def task(self, claim: Claim) -> Task:
        task: Task = pickle.loads(self._file(claim).read_bytes())
        return task

    def count_time_out(self, claim: Claim) -> None:
        self._file(claim).rename(self._file(claim._replace(time_outs=claim.time_outs + 1)))

    def end(self, claim: Claim, ending: Ending) -> None:
        with replacing(self.folder / "ended" / str(claim.number)) as file:
            pickle.dump(ending, file)
        self.release(claim)

    def release(self, claim: Claim) -> None:
        self._file(claim).unlink(missing_ok=True)

    def collect(self) -> Iterator[tuple[int, Ending]]:
        """Each ending once."""
        for number in sorted(map(int, self._names("ended"))):
            path = self.folder / "ended" / str(number)
            with suppress(FileNotFoundError):  # a network file system still listed it
                ending = pickle.loads(path.read_bytes())
                path.unlink()
                yield number, ending

    def leave(self, job: str) -> None:
        """Say that a job ended by itself. SLURM soon forgets that."""
        with suppress(FileNotFoundError):  # the sweep is over
            (self.folder / "left" / job).touch()

    def left(self) -> set[str]:
        return set(self._names("left"))

    @cached_property
    def _needs(self) -> list[list[int]]:
        needs: list[list[int]] = json.loads((self.folder / NEEDS_FILE).read_bytes())
        return needs

    def _file(self, claim: Claim) -> Path:
        return self.folder / "taken" / claim.name

    def _names(self, part: str) -> list[str]:
        try:
            names = os.listdir(self.folder / part)  # noqa: PTH208 (thousands, for every task)
        except FileNotFoundError:
            return []
        return [name for name in names if not name.startswith(".")]
