"""A cell's threat in words. Records from before `threat.*` had its defaults."""

from collections.abc import Mapping, Sequence
from typing import Any

from pcbench.report.style import NORMS

IN_A_TITLE = 5  # columns


def budget(settings: Mapping[str, Any], eps: float | None) -> str:
    """What an attacker may do. Empty if the attack has no budget."""
    parts, units = [], settings.get("threat.units") or "std"
    if (h := settings.get("attack.h")) is not None:
        parts.append(f"change at most {changes(h)}")
    if eps is not None:
        norm = f" in {NORMS[settings['norm']]}" if settings["norm"] else ""
        default = " (in standard deviations)" * (units == "std")
        parts.append(f"move the numbers by at most {eps:g}{norm}{default}")
    return " and ".join(parts)


def changes(h: int) -> str:
    return f"{h} {'bit or category' if h == 1 else 'bits or categories'}"


def limits(settings: Mapping[str, Any], most: int | None = None) -> str:
    """The fixed columns and the units, where they are not the default."""
    parts, units = [], settings.get("threat.units") or "std"
    if fixed := settings.get("threat.fixed"):
        parts.append(f"{listed([_plain(name) for name in fixed], most)} fixed")
    if isinstance(units, Mapping):
        amounts = [f"{amount:g} of {_plain(name)}" for name, amount in units.items()]
        parts.append(f"a distance of 1 is {listed(amounts, most)}, else a standard deviation")
    elif units != "std":
        parts.append(f"a distance of 1 is a column's {units}")
    return "; ".join(parts)


def listed(names: Sequence[str], most: int | None = None) -> str:
    if most and len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _plain(name: object) -> str:
    """A terminal would obey the control characters in a column's name."""
    return "".join(sign if sign.isprintable() else repr(sign)[1:-1] for sign in str(name))
