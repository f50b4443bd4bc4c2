"""Hashes of settings and of code: what makes a stored model or result reusable."""

import ast
import hashlib
import json
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.metadata import version
from importlib.util import find_spec, resolve_name
from pathlib import Path

from pcbench.errors import PcbenchError
from pcbench.plugins import is_own

_MODIFIED_AT_START = {
    path: path.stat().st_mtime_ns for path in Path(__file__).parents[1].rglob("*.py")
}


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


@cache
def code_fingerprint(modules: tuple[str, ...]) -> str:
    """A hash of these modules and of all that they import, however deep or late, from their own
    top-level packages or the user's folder. Comments and layout do not count. Nothing is imported.
    """
    return digest(_hashes(modules))


def load_fingerprinted(modules: tuple[str, ...]) -> None:
    """Import all that the fingerprint covers, so that this process runs what was hashed."""
    for module in _hashes(modules):
        _load(module)


def _hashes(modules: Iterable[str]) -> dict[str, str]:
    pending = list(modules)
    packages = {module.partition(".")[0] for module in pending}
    hashes: dict[str, str] = {}
    while pending:
        module = pending.pop()
        if module in hashes or not (module.partition(".")[0] in packages or is_own(module)):
            continue
        hashes[module], imports = _read(module)
        pending += imports
    return hashes


@cache
def library_versions(*distributions: str) -> dict[str, str]:
    return {name: version(name) for name in distributions}


@cache
def _read(module: str) -> tuple[str, list[str]]:
    """A module's hash, and what it imports."""
    path = _source_file(module)
    if path is None:  # a name imported from a module, not a module
        return "", []
    _MODIFIED_AT_START.setdefault(path, path.stat().st_mtime_ns)
    tree = ast.parse(path.read_bytes())
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    # Every module implies the package, whose own imports only serve the public functions.
    imports = () if module == "pcbench" else _imports(tree, package)
    return digest(ast.unparse(tree)), [module.rpartition(".")[0], *imports]


@cache
def _load(module: str) -> None:
    if path := _source_file(module):
        import_module(module)
        if path.stat().st_mtime_ns != _MODIFIED_AT_START[path]:
            raise PcbenchError(f"{path} changed after this command started. Run the command again.")


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield source
            yield from (f"{source}.{alias.name}" for alias in node.names)


def _source_file(module: str) -> Path | None:
    """Find a module's file without importing anything."""
    top, *rest = module.split(".")
    spec = find_spec(top)
    for name in rest:
        if spec is None or not spec.submodule_search_locations:
            return None
        spec = PathFinder.find_spec(name, list(spec.submodule_search_locations))
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None
