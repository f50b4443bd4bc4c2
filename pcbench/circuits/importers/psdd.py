"""PSDD files: a line for each node, children first, and the root last. Variables count from 1."""

import math

from pcbench.circuits.graphs.checks import MAX_EDGES, too_large
from pcbench.circuits.region_graph import StructureError
from pcbench.graph import Categorical, Indicator, Node, Product, Sum

SYNTAX = {
    "L": "L id vtree literal",
    "T": "T id vtree variable log-probability",
    "D": "D id vtree elements, then a prime, a sub and a log-weight for each",
}


def read_psdd(text: str) -> Node:
    """The count in the header is no help in finding a cut: some programs write another one."""
    nodes: dict[int, Node] = {}
    used, edges, number = set[Node](), 0, 0
    for number, line in enumerate(text.splitlines(), 1):
        kind, *fields = line.split() or ["c"]
        if kind in ("c", "psdd"):
            continue
        name = f"the node on line {number}"
        try:
            if kind not in SYNTAX or int(fields[0]) in nodes:
                reason = "repeats an id" if kind in SYNTAX else "starts with none of L, T, D and c"
                raise StructureError(f"Line {number} {reason}.")
            if (edges := edges + len(fields) * (kind == "D")) > 2 * MAX_EDGES:
                raise too_large()
            nodes[int(fields[0])] = _node(kind, fields[2:], name, nodes, used)
        except KeyError as error:
            raise StructureError(
                f"Line {number} refers to node {error}, which no earlier line defines. Children "
                "come before their parents, so the circuit is cyclic or has lost a line."
            ) from None
        except StructureError:
            raise
        except (ValueError, IndexError, OverflowError):
            raise StructureError(
                f"Line {number} is cut short or damaged. Expected: {SYNTAX[kind]}."
            ) from None
    if not nodes:
        raise StructureError("The file has no node.")
    *others, root = nodes.values()
    if loose := [node for node in others if node not in used and isinstance(node, Sum)]:
        raise StructureError(
            f"Nothing uses {loose[-1]}, so the file, which ends on line {number}, is cut short."
        )
    return root


def _node(kind: str, fields: list[str], name: str, nodes: dict[int, Node], used: set[Node]) -> Node:
    first, rest = int(fields[0]), fields[1:]
    if kind == "D":
        if len(rest) != 3 * first:
            raise ValueError
        primes, subs = ([nodes[int(own)] for own in rest[side::3]] for side in (0, 1))
        used.update(primes, subs)
        elements = (Product(pair, name=name) for pair in zip(primes, subs, strict=True))
        return Sum(elements, (math.exp(float(own)) for own in rest[2::3]), name=name)
    if kind == "L" and first and not rest:
        return Indicator(abs(first) - 1, int(first > 0), name=name)
    if kind == "L" or first < 1 or len(rest) not in (1, 2):
        raise ValueError
    zero = math.exp(float(rest[0])) if len(rest) == 2 else -math.expm1(float(rest[0]))
    return Categorical(first - 1, (zero, math.exp(float(rest[-1]))), name=name)
