"""What an attack on a classifier is given: the model behind a counter, and its room to move."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn

from pcbench.models.base import Model

MAX_ANCHORS = 4096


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


class Bounded(nn.Module):
    """A part of a mode that moves points. Training gives it the range of its rows."""

    bounds: Tensor  # (2, variables); a row that lies outside them may stay where it is

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("bounds", torch.tensor([[-torch.inf], [torch.inf]]), persistent=False)


Search = Callable[[Oracle, Tensor, Tensor, Threat], Tensor]
"""(oracle, x, y, threat) to one candidate for each row of x."""


def margin(logits: Tensor, y: Tensor) -> Tensor:
    """The true class's lead over its closest rival: (n,).

    Attacks follow this, not cross-entropy, whose gradient is zero when logits lie far apart.
    """
    rivals = logits.scatter(1, y[:, None], -torch.inf)
    return logits.gather(1, y[:, None])[:, 0] - rivals.amax(1)
