"""Write a graph as SparC and DeeProb-kit would, and a PSDD from its lines."""

import json

from pcbench.graph import Bernoulli, Categorical, Gaussian, Product, Sum

# Over three bits. If the third is 1, so is the first.
PSDD = """\
c ids of psdd nodes start at 0
psdd 9
L 0 0 1
T 1 0 1 -1.203973
T 2 2 2 -0.223144
T 3 2 2 -0.105361 -2.302585
D 4 1 1 0 2 0.000000
D 5 1 1 1 3 0.000000
L 6 4 3
L 7 4 -3
D 8 3 2 6 4 -0.000000001 7 5 -20.723266
"""


def numbered(root):
    """The root is 0, and each node comes after one of its parents."""
    ids, pending = {root: 0}, [root]
    for node in pending:
        for child in getattr(node, "children", ()):
            if child not in ids:
                ids[child] = len(ids)
                pending.append(child)
    return ids


def sparc(root):
    def fields(node):
        if isinstance(node, Sum):
            return {"kind": "sum", "params": list(node.weights)}
        if isinstance(node, Product):
            return {"kind": "product"}
        if isinstance(node, Gaussian):
            own = {"kind": "gaussian", "mean": node.mean, "std": node.variance**0.5}
        elif isinstance(node, Categorical):
            own = {"kind": "categorical", "params": list(node.probabilities)}
        elif isinstance(node, Bernoulli):
            own = {"kind": "bernoulli", "p": node.p}
        else:
            own = {"kind": "literal", "value": node.value}
        return own | {"scope": [node.variable]}

    ids = numbered(root)
    nodes = [
        {"id": key, "children": [ids[own] for own in getattr(node, "children", ())]} | fields(node)
        for node, key in ids.items()
    ]
    return {"format": "gcw-circuit-v1", "backend": "numpy", "root": 0, "nodes": nodes}


def deeprob(root, scope_of, links="edges"):
    def fields(node):
        if isinstance(node, Sum):
            return {"class": "Sum", "weights": list(node.weights)}
        if isinstance(node, Product):
            return {"class": "Product"}
        if isinstance(node, Gaussian):
            own = {"mean": node.mean, "stddev": node.variance**0.5}
            return {"class": "Gaussian", "params": own}
        if isinstance(node, Categorical):
            values, shares = zip(*reversed(list(enumerate(node.probabilities))), strict=True)
            own = {"categories": list(values), "probabilities": list(shares)}
            return {"class": "Categorical", "params": own}
        p = node.p if isinstance(node, Bernoulli) else float(node.value)
        return {"class": "Bernoulli", "params": {"p": p}}

    ids = numbered(root)
    nodes = [{"id": key, "scope": sorted(scope_of(own))} | fields(own) for own, key in ids.items()]
    edges = [
        {"idx": index, "source": ids[child], "target": key}
        for node, key in ids.items()
        for index, child in enumerate(getattr(node, "children", ()))
    ]
    return {"directed": True, "multigraph": False, "graph": {}, "nodes": nodes, links: edges[::-1]}


def text_of(content):
    return content if isinstance(content, str) else json.dumps(content, indent=1)
