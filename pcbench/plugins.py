"""The folder of a user's own classes: the one that `--config-dir` names."""

import os
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path

VARIABLE = "PCBENCH_CONFIG_DIR"  # how jobs on other processes and nodes learn of it


def use_folder(folder: str | os.PathLike[str]) -> None:
    os.environ[VARIABLE] = location = str(Path(folder).expanduser().resolve())
    if location not in sys.path:
        sys.path.append(location)  # last, so that a user's random.py hides nothing


def folder() -> Path | None:
    return Path(os.environ[VARIABLE]) if os.environ.get(VARIABLE) else None


def is_own(module: str) -> bool:
    own = folder()
    return bool(own and PathFinder.find_spec(module.partition(".")[0], [str(own)]))


def trusted_class(name: str) -> type | None:
    """The class that a stored file names. A file cannot make us import foreign code."""
    module, _, attribute = name.rpartition(".")
    if not (name.startswith("pcbench.") or module in sys.modules or is_own(module)):
        return None
    try:
        found = getattr(import_module(module), attribute)
    except (ImportError, AttributeError):
        return None
    return found if isinstance(found, type) else None


if inherited := folder():
    use_folder(inherited)
