"""What a threat lets an attacker do to each column."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pcbench.attacks.threat import Bounded
from pcbench.data.dataset import Dataset
from pcbench.data.preprocessing import Preprocessing
from pcbench.models.changes import changes_of

SLACK = 1e-3  # of a whole step: float32 may measure one a little short


class Rules:
    """Its tensors have an entry for each variable, in the model's own units."""

    def __init__(
        self,
        columns: Preprocessing,
        binary: bool,
        fixed: Sequence[int],
        units: Sequence[float],
        device: torch.device,
        levels: tuple[int, ...] = (),
    ) -> None:
        levels, kinds = levels or columns.levels(binary), columns.kinds or [""] * len(columns.scale)
        steps = [(kind == "whole") / own for kind, own in zip(kinds, columns.scale, strict=True)]
        exposed = torch.ones(len(levels), dtype=torch.bool)
        exposed[list(fixed)] = False
        exposed = exposed.to(device)
        self.plain = not (any(levels) or fixed or any(steps) or set(units) - {1})
        self.changes = changes_of(levels, device)
        self.allowed = exposed[self.changes.variable] if fixed else None  # for each change
        self.discrete = self.changes.levels != 0
        self.movable = exposed & ~self.discrete
        self.step = torch.tensor(steps, device=device)  # between whole numbers; 0 for the others
        unit = torch.tensor(units or [1.0] * len(levels), device=device)
        self.unit = unit.where(self.movable, 1)  # a distance of 1

    @classmethod
    def of(cls, data: Dataset, device: torch.device) -> "Rules":
        return cls(data.preprocessing, data.binary, data.fixed, data.units, device)

    def movable_within(self, eps: float | None) -> Tensor:
        """A whole number whose least step is beyond the budget would only waste it."""
        return (
            self.movable
            if eps is None
            else self.movable & (self.step <= eps * self.unit * 1.000001)
        )

    def whole(self, shift: Tensor, up: Tensor | float = SLACK) -> Tensor:
        """A shift in whole steps where need be. An `up` of 0.5 rounds, and 0 cuts towards zero."""
        steps = (shift.abs() / self.step + up).floor() * shift.sign()
        return torch.where(self.step > 0, steps * self.step, shift)


class Ruled(Bounded):
    """A training adversary. Until it is confined, it has no rules."""

    _data: Dataset | None = None
    _rules: Rules | None = None

    def confine(self, data: Dataset) -> None:
        super().confine(data)
        self._data, self._rules = data, None

    def rules(self, x: Tensor) -> Rules | None:
        if self._data and not (self._rules and self._rules.step.device == x.device):
            self._rules = Rules.of(self._data, x.device)
        return self._rules
