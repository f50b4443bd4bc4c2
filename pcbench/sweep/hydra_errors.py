"""Reword Hydra's own errors for someone who typed a pcbench command."""

import re
from pathlib import Path

from hydra.errors import ConfigCompositionException, MissingConfigException, OverrideParseException

from pcbench.sweep.overrides import absent_subgroup
from pcbench.sweep.unknown_settings import suggestion


def explain(error: Exception, config_folder: Path, own_folder: Path | None) -> str:
    message = str(error).strip()
    missing = re.search(r"Could not find '([\w/]+)/([^'/]*)'", message)
    if missing and isinstance(error, MissingConfigException):
        group, name = missing.groups()
        folders = filter(None, (config_folder, own_folder))
        options = sorted(path.stem for folder in folders for path in folder.glob(f"{group}/*.yaml"))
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
