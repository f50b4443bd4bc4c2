"""Reword Hydra's own errors for someone who typed a pcbench command."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hydra.errors import (
    ConfigCompositionException,
    HydraException,
    MissingConfigException,
    OverrideParseException,
)
from omegaconf.errors import OmegaConfBaseException

from pcbench.errors import ConfigError
from pcbench.runtime import plugins
from pcbench.sweep.hydra.groups import CONFIG_FOLDER, absent_subgroup
from pcbench.sweep.hydra.launchers import equivalent
from pcbench.sweep.hydra.unknown_settings import suggestion


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except (HydraException, OmegaConfBaseException) as error:
        raise ConfigError(_explain(error)) from None


def _explain(error: Exception) -> str:
    message = str(error).strip()
    missing = re.search(r"Could not find '([\w/]+)/([^'/]*)'", message)
    if missing and isinstance(error, MissingConfigException):
        group, name = missing.groups()
        if group == "hydra/launcher":  # the command line's own never gets this far
            return f"{equivalent(name, sys.argv[1:])}\nAlso take it out of your config files."
        folders = filter(None, (CONFIG_FOLDER, plugins.folder()))
        options = sorted(path.stem for folder in folders for path in folder.glob(f"{group}/*.yaml"))
        options = sorted({*options, *(error.options or ())}) if "hydra/" in group else options
        return (
            f"There is no {group} named {name!r}.{suggestion(name, options)} "
            f"Choose from: {', '.join(options)}."
        )
    if isinstance(error, OverrideParseException):
        return (
            f"Cannot read {error.override!r}. Write key=value or key=one,two without spaces. "
            "A value with other signs needs two kinds of quotes: key='\"my (own) folder\"'."
        )
    if isinstance(error, ConfigCompositionException) and (group := absent_subgroup(error)):
        return f"The chosen model has no {group}. Choose model=class_selective."
    if ambiguous := re.match(r"Ambiguous value for argument '([^']+)'", message):
        return f"{ambiguous[1]} has several values. Add -m to sweep over them."
    return message
