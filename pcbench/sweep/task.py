"""The two kinds of task that a launcher runs: train one model, or evaluate one cell.

A task never waits for another. torch takes seconds to import, so only a running task loads it.
"""

import gc
from abc import ABC, abstractmethod
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pcbench.data.dataset import Dataset
from pcbench.errors import PcbenchError
from pcbench.sweep.fingerprint import Code
from pcbench.sweep.plan import PlannedCell
from pcbench.sweep.recording import Failure, record_failure, record_success
from pcbench.sweep.store import BusyError, Entry


@dataclass(frozen=True)
class Done:
    pass


@dataclass(frozen=True)
class Postponed:
    """What the task needs is not in the store yet, or another process is doing its work."""


@dataclass(frozen=True)
class Lost:
    """The task ended without a word. A launcher reports this in its place."""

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
            if self.planned.keys.software() != self.software:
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

    @abstractmethod
    def label(self) -> str: ...

    @abstractmethod
    def makes(self) -> str: ...

    def needs(self) -> list[str]:
        """What other tasks must have made, unless the store has it."""
        return []

    @abstractmethod
    def _work(self) -> Done | Postponed: ...

    def _prepare(self, *codes: Code) -> Dataset:
        for code in codes:
            code.load()
        data = self.planned.data()
        if data.checksum != self.planned.keys.data_checksum:
            raise PcbenchError("The data changed after the sweep began. Run it again.")
        return data


class Training(Task):
    def label(self) -> str:
        return f"train {self.planned.name(attacked=False)}"

    def makes(self) -> str:
        return self.planned.model_key

    def _work(self) -> Done:
        planned = self.planned

        def make(folder: Path, progress: Path) -> None:
            data = self._prepare(planned.keys.layout_code, planned.keys.training_code)
            from pcbench.sweep.entries import make_model

            make_model(planned, data, folder, progress)

        planned.store.obtain_alone("models", planned.keys.model, make)
        return Done()


@dataclass(frozen=True)
class Evaluation(Task):
    model_reused: bool

    def label(self) -> str:
        return self.planned.name()

    def makes(self) -> str:
        return self.planned.key

    def needs(self) -> list[str]:
        source = self.planned.source
        return [self.planned.model_key, *([source.key] if source else [])]

    def _work(self) -> Done | Postponed:
        planned, store = self.planned, self.planned.store
        model = store.find("models", planned.keys.model)
        source = _stored_result(planned.source) if planned.source else None
        if model is None or (planned.source and source is None):
            return Postponed()

        def make(folder: Path, progress: Path) -> None:
            data = self._prepare(planned.keys.clean_code, planned.keys.attack_code)
            from pcbench.sweep.entries import make_result

            make_result(planned, data, model, source, folder, progress)

        def validate(folder: Path, progress: Path) -> None:
            data = self._prepare(planned.keys.validation_code)
            from pcbench.sweep.entries import make_validation

            make_validation(planned, data, model, folder, progress)

        result = store.obtain_alone("results", planned.keys.result(model, source), make)
        if twin := planned.keys.validation(model):
            store.obtain_alone("results", twin, validate)
        record_success(planned, model, result, self.model_reused, result_reused=False)
        return Done()


def _stored_result(planned: PlannedCell) -> Entry | None:
    model = planned.store.find("models", planned.keys.model)
    return model and planned.store.find("results", planned.keys.result(model, None))
