"""The `threat`: which columns an attacker may not touch, and what a distance of 1 is."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

from pydantic import PositiveFloat, field_validator

from pcbench.data.own.options import Name, Names
from pcbench.data.threat import places_of, unit_sizes
from pcbench.errors import ConfigError
from pcbench.sweep.components.base import Settings

if TYPE_CHECKING:
    from pcbench.data.dataset import Dataset


class ThreatSettings(Settings):
    fixed: Names
    units: Literal["std", "range"] | dict[Name, PositiveFloat]

    @field_validator("fixed")
    @classmethod
    def _in_any_order(cls, names: list[str]) -> list[str]:
        return sorted(set(names))

    @field_validator("units", mode="wrap")
    @classmethod
    def _explained(cls, units: Any, validate: Any) -> Any:
        try:
            return validate(units)
        except ValueError:
            raise ConfigError(
                f"threat.units={units} is not valid: it should be std, range, or positive amounts "
                "by column, as in 'threat.units={fare:10,age:2}'."
            ) from None

    def applied(self, data: Dataset) -> Dataset:
        if self == UNRESTRICTED:
            return data
        columns = data.preprocessing
        units = unit_sizes(self.units, columns, data.training_bounds(), data.binary)
        return replace(data, fixed=places_of(self.fixed, columns), units=units)


UNRESTRICTED = ThreatSettings(fixed=[], units="std")
