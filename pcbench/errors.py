"""Errors that a user can act on. The commands print them without a traceback."""


class PcbenchError(Exception):
    """A problem whose message says what to do about it."""


class ConfigError(PcbenchError):
    """A setting is unknown or out of range."""


class InvalidCellError(PcbenchError):
    """The parts of a cell are each fine, but do not go together."""


class DataError(PcbenchError):
    """A data file is missing, damaged or out of reach."""


class StoredFileError(PcbenchError):
    """A model file or result record cannot be read."""


class NumericalError(PcbenchError):
    """Training or evaluation produced something other than a finite number."""
