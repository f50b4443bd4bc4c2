"""What an attack or a mode is. Its settings class declares it, and the record tells the reports."""

from dataclasses import dataclass
from typing import Any, Literal, Self


@dataclass(frozen=True)
class AttackKind:
    aim: Literal["class", "likelihood"] | None = None  # None: a corruption, or some other task
    minimises: bool = False  # whether it seeks the closest point, rather than any within a budget
    gradients: bool | None = None  # True if white-box, False if black-box; None: both, or unknown
    level: str = ""  # what the numbers in the names of its corruptions measure
    caveat: str = ""  # shown beside its figures
    proves: bool = False


@dataclass(frozen=True)
class ModeKind:
    rank: int | None = None  # its place in tables, which also picks its colour; None: last, black
    stand_in: bool = False  # whether it trains another model, with training settings of its own


@dataclass(frozen=True)
class Kinds:
    attack: AttackKind = AttackKind()
    mode: ModeKind = ModeKind()

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        return cls(AttackKind(**stored["attack"]), ModeKind(**stored["mode"]))
