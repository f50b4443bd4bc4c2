"""SparC's JSON, which PeTeR writes too: each node lists its children."""

from typing import Any

import numpy as np
from scipy.special import expit

from pcbench.circuits.graphs.checks import MAX_CATEGORIES, limit_edges
from pcbench.circuits.importers.records import (
    by_id,
    linked,
    number,
    numbers,
    reading,
    several,
    unsupported,
    variance,
    whole,
)
from pcbench.circuits.region_graph import StructureError
from pcbench.graph import Bernoulli, Categorical, Gaussian, Indicator, Node, Product, Sum

FORMAT = "gcw-circuit-v1"
LEAVES = ("bernoulli", "categorical", "gaussian", "literal", "indicator", "discrete_logistic")


def read_sparc(content: dict[str, Any]) -> Node:
    if content["format"] != FORMAT:
        raise unsupported("this JSON format", content["format"])
    with reading("the file"):
        records, root = by_id(content["nodes"]), whole(content["root"])
    children, nodes, edges = {}, {}, 0
    for key, record in records.items():
        with reading(f"node {key}"):
            limit_edges(edges := edges + len(several(record["children"])))
            children[key] = list(map(whole, record["children"]))
    for key, record in records.items():
        with reading(name := f"node {key}"):
            nodes[key] = _node(record, name)
    return linked(nodes, children, root)


def _node(record: dict[str, Any], name: str) -> Node:
    if (kind := record["kind"]) == "sum":
        return Sum((), numbers(record["params"]), name=name)
    if kind == "product":
        return Product((), name=name)
    if kind not in LEAVES:
        raise unsupported(name, kind)
    several(record["children"], 0)
    variable = whole(several(record["scope"], 1)[0])
    if kind == "bernoulli":
        return Bernoulli(variable, number(record["p"]), name=name)
    if kind == "categorical":
        return Categorical(variable, numbers(record["params"]), name=name)
    if kind == "gaussian":
        return Gaussian(variable, number(record["mean"]), variance(record["std"]), name=name)
    if kind == "discrete_logistic":
        return Categorical(variable, _logistic_bins(record), name=name)
    if kind == "indicator" and whole(record["num_cats"]) != 2:
        raise StructureError(f"pcbench converts indicators of bits alone, and {name} is not one.")
    return Indicator(variable, whole(record["value"]), name=name)


def _logistic_bins(record: dict[str, Any]) -> list[float]:
    """The first and the last hold the tails."""
    bins, middle, scale = whole(record["num_cats"]), number(record["mu"]), number(record["s"])
    if not (2 <= bins <= MAX_CATEGORIES and scale > 0):
        raise ValueError(f"expected 2 to {MAX_CATEGORIES:,} bins and a positive scale")
    with np.errstate(all="ignore"):  # what is not finite is not normalised either
        ends = (np.array([-np.inf, *np.arange(bins - 1) + 0.5, np.inf]) - middle) / scale
    # Each side from its own tail, where the differences keep their digits.
    shares = np.where(ends[1:] < 0, np.diff(expit(ends)), -np.diff(expit(-ends)))
    return numbers(shares)
