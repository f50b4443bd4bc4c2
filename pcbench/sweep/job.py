"""The two kinds of job that a launcher runs: train one model, or evaluate one cell.

A job never waits for another. torch takes seconds to import, so only a running job loads it.
"""

import gc
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pcbench.data.dataset import Dataset
from pcbench.errors import PcbenchError
from pcbench.sweep.cell import Cell
from pcbench.sweep.fingerprint import load_fingerprinted
from pcbench.sweep.identity import attack_modules, software, training_modules
from pcbench.sweep.plan import PlannedCell
from pcbench.sweep.records import Failure, record_failure, record_success
from pcbench.sweep.store import BusyError, Entry
from pcbench.sweep.tracking import training_run


@dataclass(frozen=True)
class Done:
    pass


@dataclass(frozen=True)
class Postponed:
    """What the job needs is not in the store yet, or another process is doing its work."""


@dataclass(frozen=True)
class Lost:
    """The job ended without a word. A launcher reports this in its place."""

    reason: str
    retry: bool = False  # whether the cluster was the cause


Ending = Done | Postponed | Lost | Failure


@dataclass(frozen=True)
class Task(ABC):
    planned: PlannedCell
    serves: list[PlannedCell]  # the cells that fail if this does
    software: str  # the fingerprint of the code and libraries that it was planned with

    def run(self) -> Ending:
        try:
            if software(self.modules(self.planned.cell)) != self.software:
                raise PcbenchError("The software changed after the sweep began. Run it again.")
            return self._work()
        except BusyError:
            return Postponed()
        except Exception as error:
            failure = Failure.of(error)
            self.fail(failure)
            return failure
        finally:
            gc.collect(1)  # a trainer's reference cycles hold on to the weights

    def fail(self, failure: Failure) -> None:
        for planned in self.serves:
            with suppress(OSError):  # on a full disk, the sweep's last words must do
                record_failure(planned, failure)

    @staticmethod
    @abstractmethod
    def modules(cell: Cell) -> tuple[str, ...]: ...

    @abstractmethod
    def label(self) -> str: ...

    @abstractmethod
    def _work(self) -> Done | Postponed: ...

    def _prepare(self) -> Dataset:
        from pcbench.sweep.progress import prepare_process

        load_fingerprinted(self.modules(self.planned.cell))
        prepare_process()
        data = self.planned.data()
        if data.checksum != self.planned.data_checksum:
            raise PcbenchError("The data changed after the sweep began. Run it again.")
        return data


class Training(Task):
    modules = staticmethod(training_modules)

    def label(self) -> str:
        return f"train {self.planned.cell.label(attacked=False)}"

    def _work(self) -> Done:
        planned = self.planned

        def make(folder: Path, progress: Path) -> None:
            data = self._prepare()
            from pcbench.sweep.progress import epoch_counter
            from pcbench.sweep.train import train

            with training_run(planned, folder) as log, epoch_counter(log) as on_epoch:
                train(planned.cell, data, planned.store, on_epoch, folder, progress)

        planned.store.obtain_alone("models", planned.model_identity, make)
        return Done()


@dataclass(frozen=True)
class Evaluation(Task):
    model_reused: bool

    modules = staticmethod(attack_modules)

    def label(self) -> str:
        return self.planned.cell.label()

    def _work(self) -> Done | Postponed:
        planned, store = self.planned, self.planned.store
        model = store.find("models", planned.model_identity)
        source = _stored_result(planned.source) if planned.source else None
        if model is None or (planned.source and source is None):
            return Postponed()

        def make(folder: Path, progress: Path) -> None:
            data = self._prepare()
            from pcbench.sweep.evaluate import evaluate

            evaluate(
                planned.cell, data, planned.data_folders, store, model, source, folder, progress
            )

        result = store.obtain_alone("results", planned.result_identity(model, source), make)
        record_success(planned, model, result, self.model_reused, result_reused=False)
        return Done()


def _stored_result(planned: PlannedCell) -> Entry | None:
    model = planned.store.find("models", planned.model_identity)
    return model and planned.store.find("results", planned.result_identity(model, None))
