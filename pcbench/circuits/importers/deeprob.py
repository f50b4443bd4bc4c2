"""DeeProb-kit's nodes, cutset networks and RAT-SPNs."""

import math
from typing import Any

import numpy as np

from pcbench.circuits.chow_liu import ROOT
from pcbench.circuits.graphs.checks import TOLERANCE, limit_edges
from pcbench.circuits.importers.objects import children_first, kind_of
from pcbench.circuits.importers.records import (
    number,
    numbers,
    reading,
    several,
    unsupported,
    variance,
    whole,
)
from pcbench.circuits.importers.trees import EDGES_A_VARIABLE, tree
from pcbench.circuits.importers.units import Maker, Roots, Units, sized_first
from pcbench.circuits.region_graph import StructureError
from pcbench.graph import Bernoulli, Categorical, Gaussian, Indicator, Node, Product, Sum

LEAVES = ("Bernoulli", "Categorical", "Gaussian", "BinaryCLT")


def from_deeprob(circuit: Any) -> Roots:
    if _kind(circuit) == "RatSpn":
        return Roots(list(sized_first(_rat_spn, circuit)))
    order = children_first(circuit, _children)
    trees = (own for own in order if _kind(own) == "BinaryCLT")
    edges = sum(len(_children(own)) for own in order)
    limit_edges(edges + EDGES_A_VARIABLE * sum(len(own.scope) for own in trees))
    nodes: dict[int, Node] = {}
    for own in order:
        with reading(name := f"node {own.id}" if hasattr(own, "id") else "this model"):
            nodes[id(own)] = _node(own, [nodes[id(child)] for child in _children(own)], name)
    return Roots([nodes[id(circuit)]])


def leaf(kind: object, scope: Any, parameters: Any, name: str) -> Node:
    if kind not in LEAVES:
        raise unsupported(name, kind)
    if kind == "BinaryCLT":
        return _tree(list(map(whole, several(scope))), parameters, name)
    variable = whole(several(scope, 1)[0])
    if kind == "Bernoulli":
        return Bernoulli(variable, number(parameters["p"]), name=name)
    if kind == "Gaussian":
        moments = number(parameters["mean"]), variance(parameters["stddev"])
        return Gaussian(variable, *moments, name=name)
    values = list(map(whole, several(parameters["categories"])))
    shares = dict(zip(values, numbers(parameters["probabilities"], len(values)), strict=True))
    wanted = range(max(2, len(values)))
    if len(shares) < len(values) or not all(value in wanted for value in values):
        raise StructureError(f"The categories of {name} must be the numbers 0 to {wanted[-1]}.")
    return Categorical(variable, [shares.get(value, 0.0) for value in wanted], name=name)


def _kind(part: object) -> str:
    return kind_of(part, "deeprob", "log_likelihood", "forward")


def _children(node: Any) -> list[Any]:
    if _kind(node) == "BinaryCNet" and node.clt is not None:
        return [node.clt]
    return list(node.children) if _kind(node) in ("Sum", "Product", "BinaryCNet") else []


def _node(node: Any, children: list[Node], name: str) -> Node:
    if (kind := _kind(node)) == "Sum":
        return Sum(children, numbers(node.weights), name=name)
    if kind == "Product" or (kind == "BinaryCNet" and node.clt is not None):
        return Product(children, name=name)
    if kind == "BinaryCNet":
        cuts = (Indicator(whole(node.or_id), value, name=name) for value in (0, 1))
        sides = (Product(pair, name=name) for pair in zip(cuts, children, strict=True))
        return Sum(sides, numbers(node.weights), name=name)
    if kind not in LEAVES:
        raise unsupported(name, kind)
    return leaf(kind, list(node.scope), node.params_dict(), name)


def _tree(scope: list[int], parameters: Any, name: str) -> Node:
    parents = list(map(whole, several(parameters["tree"], len(scope))))
    tables = [
        [list(map(math.exp, numbers(row, 2))) for row in several(table, 2)]
        for table in several(parameters["params"], len(scope))
    ]
    if parents.count(ROOT) == 1 and not math.dist(*tables[parents.index(ROOT)]) <= TOLERANCE:
        raise StructureError(f"The root of the tree of {name} has two different distributions.")
    return tree(scope, parents, tables, name)


def _rat_spn(model: Any, make: Maker) -> Units:
    base = model.base_layer
    if _kind(base) != "RegionGraphLayer":
        raise unsupported("the base layer", _kind(base))
    leaves = make.leaves(base.mask[:, None], base.distribution, "a leaf of the base layer")
    if base.pad:
        leaves = np.where(base.pad_mask.cpu().numpy(), np.array(None), leaves)
    units = make.products(list(leaves.transpose(2, 0, 1)), "a product of the base layer")
    for place, layer in enumerate([*model.layers, model.root_layer], 1):
        name = f"a unit of layer {place}"
        if (kind := _kind(layer)) == "ProductLayer":
            units = make.pairs([units[0::2], units[1::2]], name)
        elif kind in ("SumLayer", "RootLayer"):
            inputs = units.ravel() if kind == "RootLayer" else units
            units = make.sums(inputs, layer.weight.double().softmax(-1), name)
        else:
            raise unsupported(f"layer {place}", kind)
    return units
