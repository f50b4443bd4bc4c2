"""DeeProb-kit's node-link JSON, of a circuit or of one Chow-Liu tree."""

from typing import Any

from pcbench.circuits.chow_liu import ROOT
from pcbench.circuits.graphs.checks import limit_edges
from pcbench.circuits.importers.deeprob import leaf
from pcbench.circuits.importers.records import by_id, linked, numbers, reading, several, whole
from pcbench.circuits.importers.trees import EDGES_A_VARIABLE
from pcbench.circuits.region_graph import StructureError
from pcbench.graph import Node, Product, Sum


def read_deeprob(content: dict[str, Any]) -> Node:
    with reading("the file"):
        # NetworkX 3.6 renamed them.
        edges = several(content["links" if "links" in content else "edges"])
        limit_edges(size := len(edges))
        records = by_id(content["nodes"])
    if not any("class" in record for record in records.values()):
        return _tree(records, edges)
    widths, nodes = {}, dict[int, Node]()
    for key, record in records.items():
        with reading(f"node {key}"):
            widths[key] = len(several(record["scope"]))
            size += EDGES_A_VARIABLE * widths[key] * (record["class"] == "BinaryCLT")
    limit_edges(size)
    children = _children(records, edges)
    for key, record in records.items():
        with reading(name := f"node {key}"):
            if record["class"] == "Sum":
                nodes[key] = Sum((), numbers(record["weights"]), name=name)
            elif record["class"] == "Product":
                nodes[key] = Product((), name=name)
            elif children.pop(key):
                raise StructureError(f"Node {key} has children, but is no Sum or Product.")
            else:
                nodes[key] = leaf(record["class"], record["scope"], record.get("params", {}), name)
    root = linked(nodes, children)
    for key, own in children.items():  # or smoothing would hide a lost factor
        if sum(widths[child] for child in own) < widths[key]:
            raise StructureError(f"The children of node {key} do not cover its scope.")
    return root


def _ends(records: dict[int, Any], edge: Any, place: int) -> tuple[int, int]:
    source, target = whole(edge["source"]), whole(edge["target"])
    for end in (source, target):
        if end not in records:
            raise StructureError(f"Edge {place} refers to node {end}, which is not defined.")
    return source, target


def _children(records: dict[int, Any], edges: list[Any]) -> dict[int, list[int]]:
    """An edge leads from a child to its parent."""
    found: dict[int, list[tuple[int, int]]] = {key: [] for key in records}
    for place, edge in enumerate(edges, 1):
        with reading(f"edge {place}"):
            child, parent = _ends(records, edge, place)
            found[parent].append((whole(edge["idx"]), child))
    for key, own in found.items():
        own.sort()
        if [index for index, _ in own] != list(range(len(own))):
            raise StructureError(f"Node {key} has lost an edge, or has one twice.")
    return {key: [child for _, child in own] for key, own in found.items()}


def _tree(records: dict[int, Any], edges: list[Any]) -> Node:
    """A node is a variable, and an edge leads from its parent."""
    places = {key: place for place, key in enumerate(records)}
    parents, scope, tables = [ROOT] * len(records), [], []
    for place, edge in enumerate(edges, 1):
        with reading(f"edge {place}"):
            parent, child = _ends(records, edge, place)
        if parents[places[child]] != ROOT:
            raise StructureError(f"Node {child} has two parents, so this is no tree.")
        parents[places[child]] = places[parent]
    for key, record in records.items():
        with reading(f"node {key}"):
            scope.append(whole(record["scope"]))
            tables.append([numbers(row, 2) for row in several(record["weight"], 2)])
    with reading(name := "this file"):
        return leaf("BinaryCLT", scope, {"tree": parents, "params": tables}, name)
