"""Where the config groups are, and which of their keys nobody has set."""

import re
from pathlib import Path
from typing import Any

from hydra.errors import ConfigCompositionException
from omegaconf import DictConfig, OmegaConf

_PACKAGE = Path(__file__).resolve().parents[2]
# A wheel carries conf/ inside the package; a checkout has it alongside.
CONFIG_FOLDER = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
PARTS = ("dataset", "model", "mode", "attack", "optimizer")
SURROUNDINGS = ("launcher", "dry_run=", "report=", "paths.", "wandb.")  # these change no result

# conf/config.yaml wraps in this each value that it gives to all options of a group. That tells
# them from the values that an option's own file or the command sets.
DEFAULT = "pcbench.default"
OmegaConf.register_new_resolver(DEFAULT, lambda value: value, replace=True)


def absent_subgroup(error: ConfigCompositionException) -> str | None:
    """The group, such as `model/member`, that was chosen for an option that does not have it."""
    found = re.match(r"Could not override '(\w+/\w+)'", str(error))
    return found[1] if found and found[1].partition("/")[0] in PARTS else None


def defaulted(node: DictConfig) -> set[str]:
    """The keys of a group's config that neither its option nor the command has set."""
    values: Any = OmegaConf.to_container(node)
    return {key for key, value in values.items() if str(value).startswith(f"${{{DEFAULT}:")}
