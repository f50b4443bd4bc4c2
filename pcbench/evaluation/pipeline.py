"""The one way from an attack to its figures: choose test rows, alter them in batches, score."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from pcbench.attacks.rules import Rules
from pcbench.data.dataset import Dataset
from pcbench.evaluation.bench import Bench
from pcbench.evaluation.outcome import Outcome, Samples
from pcbench.evaluation.sampling import stratified_sample
from pcbench.models.base import Model
from pcbench.runtime.clock import clock

Indices = NDArray[np.int64]


class Stage(NamedTuple):
    """`alter` maps some test rows, and a seeded random stream, to arrays that can be joined."""

    batch_size: int  # an interrupted attack goes on from its last batch
    alter: Callable[[Indices, torch.Generator], Samples]


@dataclass
class Protocol(ABC):
    """One model under one attack. A subclass says what differs from the other kinds of attack."""

    model: Model
    data: Dataset
    bench: Bench
    samples: int | None  # the most test rows to attack

    @abstractmethod
    def stages(self) -> Mapping[str, Stage]: ...

    @abstractmethod
    def score(self, rows: Indices, found: Mapping[str, Samples]) -> Outcome:
        """`found` has each stage's arrays. The result's samples must have `x_adv`."""

    def rows(self) -> Indices:
        """Labels play no part, so that models with and without classes meet the same rows."""
        alike = np.zeros(len(self.data.test.x), dtype=np.int64)
        return stratified_sample(alike, self.samples or len(alike), self.bench.seed)

    def run(self) -> Outcome:
        rows, test = self.rows(), self.data.test
        stages = self.stages() if len(rows) else {}
        found = {name: self._through(name, stage, rows) for name, stage in stages.items()}
        seconds = sum(float(own["seconds"].sum(dtype=float)) for own in found.values())
        outcome = Outcome({"attack/seconds": seconds, "attack/samples": len(rows)})
        outcome |= self.score(rows, found)
        saved = outcome.samples.get("indices", rows)
        labels = {} if test.y is None else {"y": test.y[saved]}
        return outcome | Outcome(samples={"indices": saved, "x": test.x[saved], **labels})

    def x(self, rows: Indices) -> Tensor:
        return self.model.as_rows(self.data.test.x[rows])

    @cached_property
    def rules(self) -> Rules:
        return Rules.of(self.data, self.model.device)

    @property
    def labels(self) -> NDArray[np.int64]:
        assert self.data.test.y is not None
        return self.data.test.y

    def _through(self, name: str, stage: Stage, rows: Indices) -> Samples:
        stream = torch.Generator().manual_seed(self.bench.seed)

        def move_on(part: Samples) -> None:  # also past the batches of an interrupted run
            stream.set_state(torch.from_numpy(part.pop("stream")))

        work = partial(_timed, stage, stream, self.model.device)
        return self.bench.in_batches(name, rows, stage.batch_size, work, move_on)


def bounds_for(model: Model, data: Dataset) -> Tensor:
    """They are no rows: they reach the unseen category, which an imported circuit refuses."""
    return torch.from_numpy(data.bounds).to(next(model.parameters()))


def _timed(stage: Stage, stream: torch.Generator, device: torch.device, rows: Indices) -> Samples:
    """A stage that times its own search keeps its `seconds`."""
    start = clock(device)
    arrays = stage.alter(rows, stream)
    seconds = np.array([clock(device) - start])
    return {"seconds": seconds, **arrays, "stream": stream.get_state().numpy()}
