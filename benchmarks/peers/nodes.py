"""A graph over bits, rebuilt from the nodes of SparC and of DeeProb-kit."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sparc
from deeprob.context import ContextState
from deeprob.spn.algorithms.inference import log_likelihood
from deeprob.spn.learning.em import expectation_maximization
from deeprob.spn.structure import leaf as deeprob_leaves
from deeprob.spn.structure import node as deeprob_nodes
from torch import Tensor

from benchmarks.peers.workload import EM_STEP, Jobs
from pcbench.circuits.graphs.checks import listed, shares_of
from pcbench.graph import Bernoulli, Categorical, Indicator, Node, Sum


def for_sparc(root: Node) -> Any:
    def bit(variable: int, p: float) -> Any:
        if p in (0, 1):
            return sparc.LiteralInputNode(variable, int(p))
        return sparc.BernoulliInputNode(variable, p)

    return _rebuilt(root, bit, sparc.ProductNode, sparc.SumNode)


def for_deeprob(root: Node) -> Any:
    return deeprob_nodes.assign_ids(
        _rebuilt(
            root,
            deeprob_leaves.Bernoulli,
            lambda children: deeprob_nodes.Product(children=children),
            lambda children, weights: deeprob_nodes.Sum(children=children, weights=weights),
        )
    )


def deeprob_jobs(root: Any) -> Jobs:
    """Its nodes train by EM alone. Its check of the structure, at every call, is off."""

    def forward(x: Tensor) -> Any:
        with ContextState(check_spn=False):
            return log_likelihood(root, x.numpy())

    def em(x: Tensor) -> None:
        twice = np.tile(x.numpy(), (2, 1))  # a batch must be less than all rows
        with ContextState(check_spn=False):
            expectation_maximization(root, twice, 1, 0.5, EM_STEP, False, 0, verbose=False)

    return {"forward": lambda: forward, "EM": lambda: em}


def _rebuilt(
    root: Node,
    bit: Callable[[int, float], Any],
    product: Callable[[list[Any]], Any],
    mixture: Callable[[list[Any], list[float]], Any],
) -> Any:
    """A node with one child is left out, as in pcbench."""
    listing, (top,) = listed([root], bits=True)
    made: dict[Node, Any] = {}
    for node, children in listing.items():
        below = [made[child] for child in children]
        if isinstance(node, Indicator):
            made[node] = bit(node.variable, node.value)
        elif isinstance(node, Bernoulli | Categorical):
            made[node] = bit(node.variable, shares_of(node)[1])
        elif len(below) == 1:
            made[node] = below[0]
        elif isinstance(node, Sum):
            weights = np.array(node.weights)
            made[node] = mixture(below, (weights / weights.sum()).tolist())
        else:
            made[node] = product(below)
    return made[top]
