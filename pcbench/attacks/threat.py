"""What an attack on a classifier is given: the model behind a counter, and its room to move."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn

from pcbench.data.dataset import Dataset
from pcbench.models.base import Model
from pcbench.models.density import LOWEST

MAX_ANCHORS = 4096
ANCHORS_A_ROW = 256  # where each row needs them classified anew


class Oracle:
    """The model as an attack sees it: logits for tensors of any dtype and device, counted."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.classes = model.classes
        self.queries = 0

    def __call__(self, x: Tensor) -> Tensor:
        self.queries += len(x)
        logits: Tensor = self._model(x)
        return logits.to(x.device)


class Anchors:
    """Training rows with their predicted classes. An attack that starts from a row of another
    class cannot fail to find a misclassified point."""

    def __init__(self, model: Model, rows: Tensor) -> None:
        order = torch.randperm(len(rows), generator=torch.Generator().manual_seed(0))
        self._model = model
        self.rows = rows[order[:MAX_ANCHORS]].to(model.device)
        self.rows = self.rows.where(~self.rows.isnan(), self.rows.nanmean(0).nan_to_num())

    @cached_property
    def predicted(self) -> Tensor:
        with torch.no_grad():
            classes: Tensor = self._model(self.rows).argmax(1)
        return classes

    def distances(self, x: Tensor, y: Tensor, norm: float) -> Tensor:
        """(n, anchors); infinite to those that are predicted as y."""
        return torch.cdist(x, self.rows, norm).masked_fill(self.predicted == y[:, None], torch.inf)


@dataclass(frozen=True)
class Room:
    """Where points may move, and how their distance is measured."""

    norm: float
    bounds: Tensor  # (2, variables)

    def length(self, steps: Tensor) -> Tensor:
        length: Tensor = torch.linalg.vector_norm(steps, self.norm, dim=-1)
        return length


@dataclass(frozen=True)
class Threat(Room):
    anchors: Anchors
    seed: int = 0
    free: Tensor | None = None  # (variables,): those that may move, unless all may

    def starts(self, oracle: Oracle, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """For each row, the anchors (n, m, variables) with that row's own values where nothing may
        move; their predicted classes; and their distances, infinite to those predicted as y."""
        if self.free is None:
            rows, predicted = self.anchors.rows.expand(len(x), -1, -1), self.anchors.predicted
            return rows, predicted, self.anchors.distances(x, y, self.norm)
        rows = self.anchors.rows[:ANCHORS_A_ROW].where(self.free & ~x.isnan()[:, None], x[:, None])
        predicted = oracle(rows.flatten(0, 1)).argmax(1).view(rows.shape[:2])
        distances = self.length((rows - x[:, None]).nan_to_num())
        return rows, predicted, distances.masked_fill(predicted == y[:, None], torch.inf)


class Bounded(nn.Module):
    """A part of a mode that moves points. Training gives it the range of its rows."""

    bounds: Tensor  # (2, variables); a row that lies outside them may stay where it is

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("bounds", torch.tensor([[-torch.inf], [torch.inf]]), persistent=False)

    def confine(self, data: Dataset) -> None:
        self.bounds = torch.from_numpy(data.training_bounds()).to(self.bounds.device)


Search = Callable[[Oracle, Tensor, Tensor, Threat], Tensor]
"""(oracle, x, y, threat) to one candidate for each row of x."""


def margin(logits: Tensor, y: Tensor) -> Tensor:
    """The true class's lead over its closest rival: (n,).

    Attacks follow this, not cross-entropy, whose gradient is zero when logits lie far apart.
    """
    logits = logits.clamp_min(LOWEST)  # a row that every class rules out is a tie
    rivals = logits.scatter(1, y[:, None], -torch.inf)
    return logits.gather(1, y[:, None])[:, 0] - rivals.amax(1)
