"""Layers of a tensorised circuit, as arrays of nodes. None stands for the constant 1."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.distributions import Bernoulli, Binomial, Distribution, Normal

from pcbench.circuits.graphs.checks import MAX_CATEGORIES, limit_edges
from pcbench.circuits.importers.records import unsupported
from pcbench.circuits.region_graph import StructureError
from pcbench.graph import Categorical, Gaussian, Node, Product, Sum

Units = NDArray[np.object_]
Made = TypeVar("Made")


class Roots(NamedTuple):
    nodes: list[Node]  # one for each class
    prior: list[float] | None = None


class Maker:
    """With `counting`, it makes arrays of the right shapes but no node, and minds the limit."""

    def __init__(self, counting: bool) -> None:
        self.counting, self.edges, self.inputs = counting, 0, 0

    def leaves(self, variables: Tensor, distribution: Distribution, name: str) -> Units:
        """In the shape of the distribution's batch, to which `variables` broadcasts."""
        if type(distribution) is Normal:
            return self.gaussians(variables, distribution.loc, distribution.scale, name)
        if type(distribution) is torch.distributions.Categorical:
            return self.discrete(variables, distribution.logits.double().exp(), name)
        if type(distribution) not in (Bernoulli, Binomial):
            raise unsupported(name, type(distribution).__name__)
        counts = torch.as_tensor(getattr(distribution, "total_count", 1))
        if counts.min() != counts.max() or counts.max() >= MAX_CATEGORIES:
            raise StructureError(f"The counts of {name} differ, or reach {MAX_CATEGORIES:,}.")
        values = distribution.enumerate_support(expand=False)
        shares = distribution.log_prob(values).double().exp()
        return self.discrete(variables, shares.movedim(0, -1), name)

    def discrete(self, variables: Tensor, shares: Tensor, name: str) -> Units:
        """`shares` has the values on its last axis."""
        return self._leaves(variables, shares, lambda v, own: Categorical(v, own, name=name), name)

    def gaussians(self, variables: Tensor, means: Tensor, deviations: Tensor, name: str) -> Units:
        moments = torch.stack([means.double(), deviations.double() * deviations.abs()], -1)
        return self._leaves(variables, moments, lambda v, own: Gaussian(v, *own, name=name), name)

    def products(self, factors: Sequence[Units], name: str) -> Units:
        """Elementwise. The factors broadcast."""
        shape = np.broadcast_shapes(*(own.shape for own in factors))
        if self.counts(math.prod(shape) * len(factors) * (len(factors) > 1)):
            return np.empty(shape, object)
        terms = zip(*(np.broadcast_to(own, shape).flat for own in factors), strict=True)
        kept = ([node for node in term if node is not None] for term in terms)
        nodes = (Product(own, name=name) if own[1:] else own[0] if own else None for own in kept)
        return array(nodes, shape)

    def pairs(self, factors: Sequence[Units], name: str) -> Units:
        """Each combination along the last axis, with the first factor changing slowest."""
        axes = range(-len(factors), 0)
        spread = [
            np.expand_dims(own, [other for other in axes if other != axis])
            for own, axis in zip(factors, axes, strict=True)
        ]
        units = self.products(spread, name)
        return units.reshape(*units.shape[: -len(factors)], -1)

    def sums(self, inputs: Units, weights: Tensor, name: str) -> Units:
        """(…, k) and (…, outputs, k) to (…, outputs). The leading axes broadcast."""
        *leading, outputs, size = _real(weights, name).shape
        blocks = np.broadcast_shapes(inputs.shape[:-1], tuple(leading))
        if self.counts(int(weights.count_nonzero()) * math.prod(blocks) // math.prod(leading)):
            return np.empty((*blocks, outputs), object)
        inputs = np.broadcast_to(inputs, (*blocks, size))
        table = np.broadcast_to(weights.detach().cpu().double().numpy(), (*blocks, outputs, size))
        nodes: list[Node | None] = []
        for block in np.ndindex(blocks):
            children = tuple(inputs[block])
            if 0 < children.count(None) < size:
                raise StructureError(f"Some inputs of {name} are over no variable.")
            for row in table[block]:
                kept = children if row.all() else inputs[block][row != 0]
                empty = children[0] is None
                nodes.append(None if empty else Sum(kept, row[row != 0].tolist(), name=name))
        return array(nodes, (*blocks, outputs))

    def counts(self, edges: int) -> bool:
        self.edges += edges
        limit_edges(self.edges)
        return self.counting

    def _leaves(
        self, variables: Tensor, parameters: Tensor, make: Callable[[int, Any], Node], name: str
    ) -> Units:
        shape = _real(parameters, name).shape[:-1]
        self.inputs += shape.numel()
        limit_edges(self.inputs)  # each needs an edge
        if self.counting:
            return np.empty(shape, object)
        rows = parameters.reshape(shape.numel(), -1).tolist()
        return array(map(make, variables.expand(shape).flatten().tolist(), rows), shape)


@torch.no_grad()
def sized_first(walk: Callable[[Any, Maker], Made], circuit: object) -> Made:
    """Refuse an unknown layer, or too many edges, before any node is made."""
    walk(circuit, Maker(counting=True))
    return walk(circuit, Maker(counting=False))


def array(nodes: Iterable[Node | None], shape: Sequence[int]) -> Units:
    return np.fromiter(nodes, object).reshape(shape)


def _real(parameters: Tensor, name: str) -> Tensor:
    if parameters.is_complex():
        raise StructureError(f"The parameters of {name} are complex numbers.")
    return parameters
