"""Look up in the store what a sweep's cells still need, and order that work into stages."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pcbench.sweep.plan import PlannedCell
from pcbench.sweep.store import Entry
from pcbench.sweep.task import Evaluation, Task, Training


@dataclass
class Backlog:
    finished: list[tuple[PlannedCell, Entry, Entry]] = field(default_factory=list)  # model, result
    elsewhere: list[PlannedCell] = field(default_factory=list)  # another process has their work
    models: dict[str, Entry | None] = field(default_factory=dict)
    # Each stage needs only the earlier ones.
    trainings: dict[str, Task] = field(default_factory=dict)
    attacks: dict[str, Task] = field(default_factory=dict)
    transfers: dict[str, Task] = field(default_factory=dict)

    @classmethod
    def of(cls, cells: Iterable[PlannedCell]) -> "Backlog":
        backlog = cls()
        # A generative cell of the grid goes first, so that it becomes the source of transfers.
        for planned in sorted(cells, key=lambda planned: planned.source is not None):
            backlog._add(planned)
        return backlog

    def stages(self) -> list[list[Task]]:
        stages = (self.trainings, self.attacks, self.transfers)
        return [list(stage.values()) for stage in stages if stage]

    def _add(self, planned: PlannedCell) -> None:
        model, result, busy = self._state(planned)
        if model and result:
            self.finished.append((planned, model, result))
        elif busy:
            self.elsewhere.append(planned)
        elif planned.source is None:
            self._need(planned, planned, self.attacks)
        else:
            if self._state(planned.source)[1] is None:
                self._need(planned.source, planned, self.attacks)
            self._need(planned, planned, self.transfers)

    def _state(self, planned: PlannedCell) -> tuple[Entry | None, Entry | None, bool]:
        """Its model, its result, and whether another process is making what it lacks."""
        store = planned.store
        if planned.model_key not in self.models:
            self.models[planned.model_key] = store.find("models", planned.keys.model)
        model = self.models[planned.model_key]
        _, source, busy = self._state(planned.source) if planned.source else (None, None, False)
        if model is None:
            return None, None, busy or store.is_busy(planned.keys.model)
        if planned.source and source is None:
            return model, None, busy
        identity = planned.keys.result(model, source)
        result = store.find("results", identity)
        if result and (twin := planned.keys.validation(model)) and not store.find("results", twin):
            identity, result = twin, None
        return model, result, result is None and store.is_busy(identity)

    def _need(self, planned: PlannedCell, served: PlannedCell, stage: dict[str, Task]) -> None:
        software = planned.keys.software()
        trained = self.models[planned.model_key] is not None
        if not trained:
            training = Training(planned, [], software)
            self.trainings.setdefault(planned.model_key, training).serves.append(served)
        task = stage.setdefault(planned.key, Evaluation(planned, [], software, trained))
        task.serves.append(served)
