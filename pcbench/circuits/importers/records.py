"""What the JSON formats share: a record for each node, whose fields may hold anything."""

import json
import reprlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

from pcbench.circuits.graphs.checks import limit_edges
from pcbench.circuits.region_graph import StructureError
from pcbench.graph import Node, Product, Sum


def parsed(text: str) -> Any:
    limit_edges(text.count("{") // 4)  # no format has more for an edge and its node
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        raise StructureError(
            f"Its JSON is cut short or damaged, on line {error.lineno} at column {error.colno}."
        ) from None
    except (RecursionError, ValueError):
        raise StructureError("Its JSON is nested too deeply, or has an endless number.") from None


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except StructureError:
        raise
    except KeyError as error:
        raise StructureError(f"The field {error} is missing from {name}.") from None
    except (TypeError, ValueError, OverflowError) as error:
        raise StructureError(f"A field of {name} is damaged: {error}.") from None


def whole(value: object) -> int:
    if isinstance(value, bool) or not isinstance(value, int | Integral) or abs(int(value)) > 2**62:
        raise TypeError(f"expected a whole number, got {reprlib.repr(value)}")
    return int(value)


def number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, float | Real):
        raise TypeError(f"expected a number, got {reprlib.repr(value)}")
    return float(value)


def several(value: Any, count: int | None = None) -> list[Any]:
    values = value.tolist() if hasattr(value, "tolist") else value
    if not isinstance(values, list) or count not in (None, len(values)):
        wanted = "a list" if count is None else f"a list of {count}"
        raise TypeError(f"expected {wanted}, got {reprlib.repr(values)}")
    return values


def numbers(value: object, count: int | None = None) -> list[float]:
    return list(map(number, several(value, count)))


def variance(deviation: object) -> float:
    if (own := number(deviation)) <= 0:
        raise ValueError(f"expected a positive standard deviation, got {own:g}")
    return own * own


def by_id(records: object) -> dict[int, Any]:
    found: dict[int, Any] = {}
    for place, record in enumerate(several(records), 1):
        with reading(f"entry {place} of the nodes"):
            if (key := whole(record["id"])) in found:
                raise StructureError(f"Node {key} is defined twice.")
        found[key] = record
    if not found:
        raise StructureError("The file has no node.")
    return found


def linked(
    nodes: Mapping[int, Node], children: Mapping[int, Sequence[int]], root: int | None = None
) -> Node:
    """Give the nodes their children. The root is by default the first that has no parent."""
    used = set[int]()
    for key, own in children.items():
        if absent := [child for child in own if child not in nodes]:
            raise StructureError(f"Node {key} refers to node {absent[0]}, which is not defined.")
        used.update(own)
        if isinstance(node := nodes[key], Product | Sum):
            node.children = tuple(nodes[child] for child in own)
    tops = [key for key in nodes if key not in used]
    if root is None and not tops:
        raise StructureError(f"The circuit has a cycle: even node {min(nodes)} has a parent.")
    if (root := tops[0] if root is None else root) not in nodes:
        raise StructureError(f"The root is node {root}, which is not defined.")
    if loose := [key for key in tops if key != root]:
        raise StructureError(f"Nothing uses node {loose[0]}, so the file has lost an edge.")
    return nodes[root]


def unsupported(name: str, kind: object) -> StructureError:
    shown = reprlib.Repr()
    shown.maxstring = 80
    return StructureError(f"pcbench cannot convert {name}, of the kind {shown.repr(kind)}.")
