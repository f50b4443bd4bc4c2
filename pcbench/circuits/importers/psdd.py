"""PSDD files: a line for each node, children first, and the root last. Variables count from 1.

Nothing marks the end, and the first lines of a file can be a circuit of their own. So several signs
of a cut are looked for.
"""

import math
import re
from collections.abc import Collection

from pcbench.circuits.graphs.checks import MAX_EDGES, limit_edges
from pcbench.circuits.region_graph import StructureError
from pcbench.graph import Categorical, Indicator, Leaf, Node, Product, Sum

SYNTAX = {
    "psdd": "psdd count",
    "L": "L id vtree literal",
    "T": "T id vtree variable log-probability",
    "D": "D id vtree elements, then a prime, a sub and a log-weight for each",
}
LOWEST = -700  # logarithm whose exponential is not 0


def read_psdd(text: str) -> Node:
    limit_edges(text.count("\n") // 2)
    lines, edges = text.split("\n"), 0
    for line in lines:
        limit_edges(edges := edges + (len(_fields(line)) - 4) * line.lstrip().startswith("D"))
    nodes: dict[int, Node] = {}
    used, count, last = set[Node](), None, 0
    for number, line in enumerate(lines, 1):
        kind, *fields = _fields(line) or ["c"]
        if kind == "c":
            continue
        if kind not in SYNTAX or (kind == "psdd") != (count is None):
            expected = "the header" if count is None else "a node"
            raise StructureError(f"Line {number} is neither {expected} nor a comment.")
        try:
            if kind == "psdd":
                (count,) = map(_whole, fields)
            elif _whole(fields[0]) in nodes:
                raise StructureError(f"Line {number} repeats an id.")
            else:
                name, last = f"the node on line {number}", number
                nodes[_whole(fields[0])] = _node(kind, fields[2:], name, nodes, used)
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
    if not (nodes and count is not None):
        raise StructureError("The file has no node.")
    if last == len(lines) and not _ends_whole(lines[-1]):
        raise StructureError(f"Line {last} may be cut short. If it is whole, add a line break.")
    root = next(reversed(nodes.values()))
    if sign := _sign_of_a_cut(nodes.values(), used | {root}, count):
        raise StructureError(f"The file is cut short after line {last}: {sign}.")
    return root


def _fields(line: str) -> list[str]:
    return line.split(maxsplit=MAX_EDGES + 4)  # enough to pass the limit


def _ends_whole(line: str) -> bool:
    """A weight that is cut after six decimals is as good as whole."""
    fields = _fields(line)
    return line.endswith("\r") or (fields[0] == "D" and bool(re.search(r"\.\d{6}", fields[-1])))


def _sign_of_a_cut(nodes: Collection[Node], used: set[Node], count: int) -> str:
    reached = {node.variable for node in used if isinstance(node, Leaf)}
    for node in nodes:
        if node not in used and not (isinstance(node, Leaf) and node.variable in reached):
            return f"nothing uses {node}"
    # Some programs count the elements too, of which they share some that are equal.
    sums = (node for node in nodes if isinstance(node, Sum))
    elements = [own.children for node in sums for own in node.children if isinstance(own, Product)]
    if count <= len(nodes) or len(set(elements)) <= count - len(nodes) <= len(elements):
        return ""
    return f"the header counts {count} nodes, and there are {len(nodes)}"


def _whole(field: str) -> int:
    if len(field) > 20:
        raise ValueError
    return int(field)


def _node(kind: str, fields: list[str], name: str, nodes: dict[int, Node], used: set[Node]) -> Node:
    first, rest = _whole(fields[0]), fields[1:]
    if kind == "D":
        if len(rest) != 3 * first:
            raise ValueError
        primes, subs = ([nodes[_whole(own)] for own in rest[side::3]] for side in (0, 1))
        used.update(primes, subs)
        elements = (Product(pair, name=name) for pair in zip(primes, subs, strict=True))
        return Sum(elements, (_probability(own, name) for own in rest[2::3]), name=name)
    if kind == "L" and first and not rest:
        return Indicator(abs(first) - 1, int(first > 0), name=name)
    if kind == "L" or first < 1 or len(rest) not in (1, 2):
        raise ValueError
    zero = _probability(rest[0], name) if len(rest) == 2 else -math.expm1(float(rest[0]))
    return Categorical(first - 1, (zero, _probability(rest[-1], name)), name=name)


def _probability(field: str, name: str) -> float:
    if -math.inf < (logarithm := float(field)) < LOWEST:
        raise StructureError(f"A logarithm of {name} is below {LOWEST}. For zero, write -inf.")
    return math.exp(logarithm)
