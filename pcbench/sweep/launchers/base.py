"""What a launcher does, and the simplest one."""

from abc import abstractmethod
from collections.abc import Generator, Sequence
from pathlib import Path

from pcbench.sweep.components.base import Component
from pcbench.sweep.task import Ending, Task

Stages = Sequence[Sequence[Task]]


class Launcher(Component):
    def prepare(self, folder: Path) -> None:
        """Called before the store is searched for finished work."""

    def check(self, stages: Stages) -> None:
        """Raise ConfigError if jobs would fail for lack of a device. By default they run here."""
        trainers = (task.planned.cell.trainer for stage in stages for task in stage)
        for trainer in {repr(own): own for own in trainers if own.asks_for_a_device()}.values():
            from pcbench.training.fit import make_trainer

            make_trainer(trainer.arguments())

    @abstractmethod
    def run(self, stages: Stages, folder: Path) -> Generator[tuple[Task, Ending]]:
        """Yield each task once, as it ends. What a task needs is made in an earlier stage."""


class Local(Launcher):
    def run(self, stages: Stages, folder: Path) -> Generator[tuple[Task, Ending]]:
        return ((task, task.run()) for stage in stages for task in stage)
