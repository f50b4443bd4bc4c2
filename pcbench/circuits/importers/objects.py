"""Look at another library's objects without importing it."""

from collections.abc import Callable, Iterable
from typing import Any

from pcbench.circuits.region_graph import StructureError


def library_of(cls: type) -> str:
    return cls.__module__.partition(".")[0]


def kind_of(part: object, library: str, *methods: str) -> str:
    """The name of the class whose `methods` compute the part's value. A class from outside the
    library may compute anything, so its name comes with its module and matches none of theirs."""
    owners = (cls for cls in type(part).__mro__ if vars(cls).keys() & methods)
    cls = next(owners, type(part))
    return cls.__name__ if library_of(cls) == library else f"{cls.__module__}.{cls.__name__}"


def children_first(root: object, children_of: Callable[[Any], Iterable[Any]]) -> list[Any]:
    order, entered, stack = dict[int, Any](), set[int](), [(root, False)]
    while stack:
        part, done = stack.pop()
        if done:
            order[id(part)] = part
        elif id(part) not in order:
            if id(part) in entered:
                name = f"node {part.id}" if hasattr(part, "id") else f"a {type(part).__name__}"
                raise StructureError(f"The circuit has a cycle through {name}.")
            entered.add(id(part))
            stack += [(part, True), *((child, False) for child in list(children_of(part))[::-1])]
    return list(order.values())
