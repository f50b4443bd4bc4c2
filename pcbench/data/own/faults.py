"""Gather what is wrong with a user's files, so that one message names it all."""

from collections.abc import Iterator
from contextlib import contextmanager

from pcbench.data.own.options import Options, override
from pcbench.errors import DataError

SHOWN = 20


class Faults:
    """A check that adds a fault lets the reading go on as if the fault were mended."""

    def __init__(self, options: Options) -> None:
        self.messages: list[str] = []
        self._options = options
        self._remedies: dict[str, str] = {}
        self._lists: dict[str, list[str]] = {}

    def add(self, message: str, **remedy: str | list[str]) -> None:
        """`remedy` has the settings that the message offers first. A list extends the user's."""
        self.messages.append(message)
        for key, value in remedy.items():
            if isinstance(value, str):
                truth = value in ("true", "false")
                self._remedies[key] = f"dataset.{key}={value}" if truth else override(key, value)
            else:
                listed = self._lists.setdefault(key, list(getattr(self._options, key)))
                listed += [word for word in value if word not in listed]
                self._remedies[key] = override(key, *listed, listed=True)

    def summary(self) -> str:
        if len(self.messages) == 1:
            return self.messages[0]
        lines = [f"- {message}" for message in self.messages[:SHOWN]]
        if len(self.messages) > SHOWN:
            lines.append(f"- And {len(self.messages) - SHOWN:,} more.")
        if self._remedies:
            lines.append(f"The first way of each, together: {' '.join(self._remedies.values())}")
        return "\n".join([f"The data has {len(self.messages):,} faults.", *lines])


@contextmanager
def gathering(options: Options) -> Iterator[Faults]:
    """Raises the faults at the end, or with the one that stops the reading."""
    faults = Faults(options)
    try:
        yield faults
    except DataError as error:
        if not faults.messages:
            raise
        faults.add(str(error))
    if faults.messages:
        raise DataError(faults.summary())
