"""The folder of a user's own classes: the one that `--config-dir` names."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path

VARIABLE = "PCBENCH_CONFIG_DIR"  # how jobs on other processes and nodes learn of it


def use_folder(folder: str | os.PathLike[str]) -> None:
    os.environ[VARIABLE] = location = str(Path(folder).expanduser().resolve())
    if location not in sys.path:
        sys.path.append(location)  # last, so that a user's random.py hides nothing


@contextmanager
def using_folder(own: str | os.PathLike[str] | None) -> Iterator[None]:
    """`use_folder` for a while. Python would keep a module for good, and so give a second folder
    the first one's."""
    if own is None:
        yield
        return
    earlier, path, before = folder(), list(sys.path), dict(sys.modules)
    with restoring(VARIABLE):
        use_folder(own)
        if earlier and earlier != folder():
            sys.path[:] = (entry for entry in sys.path if entry != str(earlier))
            _forget_modules(earlier)
        try:
            yield
        finally:
            _forget_modules(folder())
            sys.modules.update(before)
            sys.path[:] = path


@contextmanager
def restoring(variable: str) -> Iterator[None]:
    """Give an environment variable its value back."""
    value = os.environ.get(variable)
    try:
        yield
    finally:
        os.environ.pop(variable, None)
        os.environ.update({} if value is None else {variable: value})


def _forget_modules(own: Path | None) -> None:
    """Those that were imported from that folder, and not from an environment within it."""
    for name, module in list(sys.modules.items()):
        home = f"{own}{os.sep}{name.partition('.')[0]}"
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        if file.startswith((f"{home}.", f"{home}{os.sep}")) and not name.startswith("pcbench"):
            del sys.modules[name]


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
