"""A cluster in this process, with a clock that jumps, for what one real node cannot show."""

import time
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from types import SimpleNamespace

from pcbench.sweep.launchers import (
    slurm_commands,
    slurm_intake,
    slurm_job,
    slurm_queue,
    slurm_watch,
)
from pcbench.sweep.launchers.board import Board
from pcbench.sweep.task import Done

POLL_SECONDS, PATIENCE_SECONDS = 15, 300
# What sbatch prints where accounting enforces a limit. An older one leaves out the first line.
POLICY = (
    "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy "
    "(job submit limit, user's size and/or time limits)"
)
TOO_MANY = f"sbatch: error: QOSMaxSubmitJobPerUserLimit\n{POLICY}"


@dataclass
class Chore:
    """Stands in for a task. It adds its name to a diary, and fails if it comes too early."""

    name: str
    diary: Path
    after: tuple[str, ...] = ()
    ending: object = Done()

    def makes(self):
        return self.name

    label = makes

    def needs(self):
        return list(self.after)

    def run(self):
        with self.diary.open("a+") as file:
            file.seek(0)
            assert set(self.after) <= set(file.read().split())
            print(self.name, file=file)
        return self.ending


class Cluster:
    """`jobs` has each job's line in squeue. `step` moves them on between two polls."""

    def __init__(self, monkeypatch, folder):
        self.folder, self.now, self.jobs, self.cancelled = folder, 0, {}, []
        self.step, self.refusal = self.run_one, lambda size: None
        self.limits, self.other_jobs, self.most_active, self.ids = (1001, 10_000), "", 0, count(1)
        clock = SimpleNamespace(monotonic=lambda: self.now, sleep=self.sleep)
        for module in (slurm_intake, slurm_job, slurm_queue, slurm_watch):
            assert module.time is time
            monkeypatch.setattr(module, "time", clock)
        monkeypatch.setattr(slurm_commands, "ask", self.ask)
        monkeypatch.setattr(slurm_commands, "cancel", self.cancel)

    def chores(self, number, **named):
        return [Chore(f"chore-{own}", self.folder / "diary", **named) for own in range(number)]

    def sweep(self, tasks, at_once=64):
        self.board = Board.post(self.folder, tasks)
        queue = slurm_queue.Queue("sweep", PATIENCE_SECONDS)
        intake = slurm_intake.Intake(queue, self.sbatch, None)
        endings = list(slurm_watch.Watch(self.board, queue, intake, at_once).endings(POLL_SECONDS))
        assert sorted(number for number, _ in endings) == list(range(len(tasks)))
        return [ending for _, ending in sorted(endings)]

    def sleep(self, seconds):
        self.now += seconds
        assert self.now < 10**6, "it waits for ever"
        self.step()

    def pending(self):
        return [job for job, line in self.jobs.items() if line.startswith("PENDING")]

    def show(self, line):
        self.jobs |= dict.fromkeys(self.pending(), line)

    def run_one(self):
        for job in self.pending()[:1]:
            slurm_job.Worker(self.board, 240, 20).work(job)
            self.jobs[job] = "COMPLETED|normal|None"

    def sbatch(self, size):
        assert size <= self.limits[0]
        if answer := self.refusal(size):
            raise slurm_intake.RefusedError(answer)
        array = next(self.ids)
        jobs = [f"{array}_{place}" for place in range(size)]
        self.jobs |= dict.fromkeys(jobs, "PENDING|normal|Priority")
        self.most_active = max(self.most_active, len(self.pending()))
        return jobs

    def ask(self, *command):
        if command[0] == "scontrol":
            return "MaxArraySize            = {}\nMaxJobCount             = {}".format(*self.limits)
        if "--name=sweep" not in command:
            return "\n".join([self.other_jobs, *self.pending()])
        return "".join(f"{job}|{line}\n" for job, line in self.jobs.items())

    def cancel(self, *selection):
        jobs = self.pending() if "--state=PENDING" in selection else selection
        self.cancelled += [(self.now, self.jobs[job]) for job in jobs]
        self.jobs |= dict.fromkeys(jobs, "CANCELLED|normal|None")
