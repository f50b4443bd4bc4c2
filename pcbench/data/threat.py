"""From a threat in the user's column names and units to one in the model's."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from pcbench.data.preprocessing import Preprocessing
from pcbench.errors import InvalidCellError

Units = str | Mapping[str, float]


def places_of(names: Iterable[str], columns: Preprocessing, key: str = "fixed") -> tuple[int, ...]:
    known = {name: place for place, name in enumerate(columns.column_names())}
    for name in (name for name in names if name not in known):
        close = get_close_matches(name, known, n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"It has: {', '.join([*known][:30])}."
        raise InvalidCellError(
            f"threat.{key} names {name!r}, which is no feature of the data. {hint}"
        )
    return tuple(known[name] for name in names)


def unit_sizes(
    units: Units, columns: Preprocessing, ends: NDArray[np.float32], binary: bool
) -> tuple[float, ...]:
    """For each column, a distance of 1 in standardised units. `ends` is the training range."""
    numbers = np.equal(columns.levels(binary), 0)
    sizes = np.ones(len(numbers))
    if units == "range":
        sizes = np.where(numbers & (ends[1] > ends[0]), ends[1] - ends[0], 1)
    elif isinstance(units, Mapping):
        for place, (name, size) in zip(
            places_of(units, columns, "units"), units.items(), strict=True
        ):
            if not numbers[place] or not 0 < size < np.inf:
                raise InvalidCellError(
                    f"threat.units takes positive amounts of numeric columns, not {name}:{size}. "
                    "Bits and categories count towards h."
                )
            sizes[place] = size / columns.scale[place]
    elif units != "std":
        raise InvalidCellError("threat.units must be std, range, or amounts such as {age:2}.")
    return tuple(sizes.tolist())
