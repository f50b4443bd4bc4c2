"""Errors that a user can act on. The commands print them without a traceback."""

import errno
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class PcbenchError(Exception):
    """A problem whose message says what to do about it."""


class ConfigError(PcbenchError):
    """A setting is unknown or out of range."""


class InvalidCellError(PcbenchError):
    """The parts of a cell are each fine, but do not go together."""


class DataError(PcbenchError):
    """A data file is missing, damaged or out of reach."""


class ArgumentError(PcbenchError, ValueError):
    """An estimator cannot use a setting or the data. scikit-learn expects a ValueError."""


class StoredFileError(PcbenchError):
    """A model file or result record cannot be read."""


class NumericalError(PcbenchError):
    """Training or evaluation produced something other than a finite number."""


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except (PcbenchError, OSError) as error:
        sys.exit(f"error: {message_of(error)}")


def message_of(error: BaseException) -> str:
    """What to tell the user. A library may bury a full disk under an error of its own."""
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT):
            return (
                f"The disk is full ({cause.strerror}). Free some space, or move paths.store and "
                "the sweep's folder to another disk, and run the command again."
            )
        cause = cause.__cause__ or cause.__context__
    return str(error) if isinstance(error, PcbenchError) else f"{type(error).__name__}: {error}"
