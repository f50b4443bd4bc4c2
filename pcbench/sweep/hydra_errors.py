"""Reword Hydra's own errors for someone who typed a pcbench command."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hydra.errors import MissingConfigException, OverrideParseException
from omegaconf import OmegaConf

from pcbench.sweep.config import suggestion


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
    if unknown := re.match(r"Could not override '([^']+)'", message):
        key = unknown[1]
        known = _known_keys(config_folder)
        if key in known:
            return f"{key} is not a setting of the chosen {key.partition('.')[0]}."
        return f"There is no setting {key}.{suggestion(key, known)} --help lists them."
    if ambiguous := re.match(r"Ambiguous value for argument '([^']+)'", message):
        return f"{ambiguous[1]} has several values. Add -m to sweep over them."
    return message


def _known_keys(config_folder: Path) -> list[str]:
    keys = set()
    for path in config_folder.glob("*/*.yaml"):
        group = path.parent.name
        keys |= {group, *_keys(OmegaConf.to_container(OmegaConf.load(path)), f"{group}.")}
    root = OmegaConf.to_container(OmegaConf.load(config_folder / "config.yaml"))
    return sorted(keys.union(_keys(root, "")))


def _keys(node: Any, prefix: str) -> Iterator[str]:
    for key, value in node.items():
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}"
