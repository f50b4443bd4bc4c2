"""Circuits that are made of whole circuits, which share nothing."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn

from pcbench.circuits.circuit import Circuit
from pcbench.circuits.region_graph import StructureError
from pcbench.models.stored import blueprint, rebuild


class Composite(Circuit):
    """`members` are circuits, or their blueprints."""

    def __init__(self, members: Sequence[Circuit | dict[str, Any]]) -> None:
        circuits = [own if isinstance(own, Circuit) else rebuild(own) for own in members]
        super().__init__(circuits[0].variables, circuits[0].classes)
        self.circuits = nn.ModuleList(circuits)
        first = self.members[0]
        self.binary, self.cpu_chunk = first.binary, first.cpu_chunk
        self.column_levels = first.column_levels
        if any(member.rules_out for member in self.members):
            raise StructureError("A graph with indicators cannot be a member. Mix them in a Sum.")

    @abstractmethod
    def joined(self, logits: Sequence[Tensor]) -> Tensor:
        """log p(x, y) from each member's. It never falls as one of those rises."""

    @property
    def members(self) -> list[Circuit]:
        return cast(list[Circuit], list(self.circuits))

    def structure(self) -> dict[str, Any]:
        return {"members": list(map(blueprint, self.members))}

    def count_parameters(self) -> int:
        direct = sum(own.numel() for name, own in self.named_parameters() if "circuits" not in name)
        return direct + sum(member.count_parameters() for member in self.members)

    def roundings(self) -> float:
        return max(member.roundings() for member in self.members)

    def bounded(self, x: Tensor, h: int, allowed: Tensor | None) -> tuple[list[Tensor], Tensor]:
        """No point can put a member below that member's own least."""
        points, bounds = zip(*(own.bounded(x, h, allowed) for own in self.members), strict=True)
        return [point for own in points for point in own], self.joined(bounds)

    def least_priced(self, x: Tensor, price: float, allowed: Tensor | None) -> Tensor:
        return self.joined([member.least_priced(x, price, allowed) for member in self.members])

    def _log_joint(self, x: Tensor) -> Tensor:
        return self.joined([member._log_joint(x) for member in self.members])

    def _each(self, query: Callable[[Circuit], Tensor]) -> Tensor:
        """Every member's answer, on a new last axis."""
        return torch.stack(list(map(query, self.members)), -1)


def of_member(values: Tensor, member: Tensor) -> Tensor:
    """(n, variables, members) to (n, variables)."""
    return values.take_along_dim(member[:, None, None], 2)[..., 0]
