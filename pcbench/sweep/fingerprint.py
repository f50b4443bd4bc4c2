"""A hash of the code that some work can run, and of little else.

It follows names from a few roots. Of pcbench it takes the functions, classes and constants that
they reach. Of a user's code, where anything may happen at import, it takes whole modules.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from pcbench.errors import PcbenchError
from pcbench.runtime.plugins import folder, is_own
from pcbench.sweep.definitions import ALWAYS, Source, by_name, source_file
from pcbench.sweep.store import digest

# Its classes also plan and explain, so each of their members counts only once code there names it.
# Nothing below it calls them back.
BY_MEMBER = "pcbench.sweep."


def _files() -> Iterator[Path]:
    """A user's too: those are imported long before they are hashed, and may be edited between."""
    yield from Path(__file__).parents[1].rglob("*.py")
    if own := folder():
        yield from own.glob("*.py")
        for package in own.glob("*/__init__.py"):
            yield from package.parent.rglob("*.py")


_MODIFIED_AT_START = {path: path.stat().st_mtime_ns for path in _files() if path.is_file()}


@dataclass(frozen=True)
class Code:
    roots: tuple[str, ...]  # full names. The classes in a function's signature count too
    called: tuple[str, ...] = ()  # members of the roots that count although no code names them
    idle: tuple[str, ...] = ()  # definitions that are named, but are known not to run

    def fingerprint(self) -> str:
        return _coverage(self).fingerprint

    def covered(self) -> set[str]:
        return set(_coverage(self).texts)

    def load(self) -> None:
        """Import it all, so that this process runs what was hashed."""
        for module in sorted(_coverage(self).modules):
            _load(module)


class _Coverage:
    def __init__(self, code: Code) -> None:
        self.texts: dict[str, list[str]] = {}
        self.modules: set[str] = set()
        self._idle, self._named = code.idle, {*code.called, ALWAYS}
        self._packages = {root.partition(".")[0] for root in code.roots}
        self._unnamed: dict[str, list[tuple[Source, str, list[ast.stmt]]]] = defaultdict(list)
        self._pending, self._seen = list(code.roots), set[str]()
        for module, _, name in (root.rpartition(".") for root in code.roots):
            if source := _source(module):
                for annotation in source.signatures[name]:
                    self._pending += source.references(annotation)
        while self._pending:
            if (name := self._pending.pop()) not in self._seen:
                self._seen.add(name)
                self._follow(name)
        self.fingerprint = digest(self.texts)

    def _follow(self, name: str) -> None:
        top = name.partition(".")[0]
        if top not in self._packages and not is_own(top):
            return
        module, rest = name, list[str]()
        while module and not _source(module):
            module, _, last = module.rpartition(".")
            rest.insert(0, last)
        if not (source := module and _source(module)):
            return
        self.modules.add(module)
        if top != "pcbench":
            self._cover(source, module, [source.tree])
            self._pending += [own for bound in source.imports.values() for own in bound]
            self._pending += filter(None, [module.rpartition(".")[0]])
            return
        # A module that is handed around, or imported with *, may be used for anything.
        for own in [ALWAYS, *(rest[:1] if rest and rest != ["*"] else source.definitions)]:
            self._pending += source.imports.get(own, ())
            if own in source.definitions and f"{module}.{own}" not in self._idle:
                self._define(source, f"{module}.{own}", source.definitions[own])

    def _define(self, source: Source, name: str, statements: list[ast.stmt]) -> None:
        kind = statements[-1]
        if not (name.startswith(BY_MEMBER) and isinstance(kind, ast.ClassDef)):
            self._cover(source, name, statements)
        elif name not in self.texts:
            self._cover(source, name, [*kind.bases, *kind.decorator_list])
            for member, own in by_name(kind.body).items():
                if member in self._named or member.startswith("__"):
                    self._cover(source, f"{name}.{member}", own)
                else:
                    self._unnamed[member].append((source, f"{name}.{member}", own))

    def _cover(self, source: Source, name: str, nodes: Iterable[ast.AST]) -> None:
        if name in self.texts:
            return
        facts = [_facts(source, node) for node in nodes]
        self.texts[name] = [text for text, _, _ in facts]
        self._pending += [own for _, references, _ in facts for own in references]
        if name.startswith(BY_MEMBER) or not name.startswith("pcbench."):
            for member in {own for _, _, attributes in facts for own in attributes}:
                self._named.add(member)
                for waiting in self._unnamed.pop(member, ()):
                    self._cover(*waiting)


_coverage = cache(_Coverage)


@cache
def _facts(source: Source, node: ast.AST) -> tuple[str, list[str], set[str]]:
    """Its hash, which tells a name's meanings apart; those meanings; the attributes it names."""
    references = sorted(set(source.references(node)))
    attributes = {own.attr for own in ast.walk(node) if isinstance(own, ast.Attribute)}
    return digest([ast.unparse(node), references]), references, attributes


@cache
def _source(module: str) -> Source | None:
    if (path := source_file(module)) is None:
        return None
    _MODIFIED_AT_START.setdefault(path, path.stat().st_mtime_ns)
    return Source(module, path)


@cache
def _load(module: str) -> None:
    import_module(module)
    if (path := source_file(module)) and path.stat().st_mtime_ns != _MODIFIED_AT_START[path]:
        raise PcbenchError(f"{path} changed after this command started. Run the command again.")
