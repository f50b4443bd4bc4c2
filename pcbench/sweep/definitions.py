"""Read a module's source as definitions: what each computes with, and which others it names."""

import ast
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from importlib.machinery import PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path

ALWAYS = ""  # the name of the statements that define nothing, and run at import

Function = ast.FunctionDef | ast.AsyncFunctionDef


class Source:
    """Nothing is imported. Docstrings are taken out. So are our own functions' annotations, and the
    words of our errors and logs; a user's code may compute with those."""

    def __init__(self, module: str, path: Path) -> None:
        self.module, self.path = module, path
        self.imports: dict[str, set[str]] = defaultdict(set)  # full names, wherever they are bound
        self.signatures: dict[str, list[ast.expr]] = defaultdict(list)  # of functions, by name
        self.tree = ast.parse(path.read_bytes())
        for node in list(ast.walk(self.tree)):
            self._bind(node)
            self._strip(node)

    @cached_property
    def definitions(self) -> dict[str, list[ast.stmt]]:
        return by_name(self.tree.body)

    def references(self, node: ast.AST) -> Iterator[str]:
        """The full names that a piece of this module may mean."""
        attributes, inner = list[str](), node
        while isinstance(inner, ast.Attribute):
            attributes.insert(0, inner.attr)
            inner = inner.value
        if not isinstance(inner, ast.Name):
            for child in ast.iter_child_nodes(inner):
                yield from self.references(child)
            return
        own = [f"{self.module}.{inner.id}"] * (inner.id in self.definitions)
        for start in (*own, *self.imports.get(inner.id, ())):
            yield ".".join([start, *attributes])

    def _bind(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                self.imports[alias.asname or top].add(alias.name if alias.asname else top)
                self.imports[f"import {alias.name}"].add(alias.name)
        elif isinstance(node, ast.ImportFrom):
            package = (
                self.module if self.path.stem == "__init__" else self.module.rpartition(".")[0]
            )
            try:
                source = resolve_name("." * node.level + (node.module or ""), package)
            except ImportError:  # one of two ways that a user's module tries
                return
            for alias in node.names:
                self.imports[alias.asname or alias.name].add(f"{source}.{alias.name}")

    def _strip(self, node: ast.AST) -> None:
        if isinstance(node, ast.Module | ast.ClassDef | Function):
            node.body = [own for own in node.body if not _is_docstring(own)]
        if not self.module.startswith("pcbench."):
            return
        if isinstance(node, Function):
            for argument in (own for own in ast.walk(node.args) if isinstance(own, ast.arg)):
                self.signatures[node.name] += filter(None, [argument.annotation])
                argument.annotation = None
            node.returns = None
        if isinstance(node, ast.Assert):
            node.msg = None
        if isinstance(node, ast.Raise) or _is_logging(node):
            for call in (own for own in ast.iter_child_nodes(node) if isinstance(own, ast.Call)):
                call.args = [own for own in call.args if not _is_text(own)]


def by_name(statements: list[ast.stmt]) -> dict[str, list[ast.stmt]]:
    """The statements of a module or a class, by the names that they define."""
    definitions = defaultdict(list)
    for statement in statements:
        match statement:
            case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
                names = [name]
            case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
                parts = target.elts if isinstance(target, ast.Tuple) else [target]
                names = [own.id if isinstance(own, ast.Name) else ALWAYS for own in parts]
            case ast.Import() | ast.ImportFrom() | ast.If(test=ast.Name(id="TYPE_CHECKING")):
                names = []
            case _:
                names = [ALWAYS]
        for name in names:
            definitions[name].append(statement)
    return dict(definitions)


@cache
def source_file(module: str) -> Path | None:
    top, *rest = module.split(".")
    spec = find_spec(top)
    for name in rest:
        if spec is None or not spec.submodule_search_locations:
            return None
        spec = PathFinder.find_spec(name, list(spec.submodule_search_locations))
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_text(node: ast.expr) -> bool:
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)


def _is_logging(node: ast.AST) -> bool:
    match node:
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(), "debug" | "info" | "warning" | "warn"))):
            return True
    return False
