"""What a library is asked to do, and how our structures are rebuilt from another's layers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from pcbench.circuits.chow_liu import ROOT
from pcbench.circuits.hclt import HiddenChowLiuTree
from pcbench.circuits.layered import LayeredCircuit
from pcbench.circuits.rat import RatSpn
from pcbench.models.base import Model

ADAM_STEP = 0.001
EM_STEP = 0.05

Job = Callable[[Tensor], object]
Jobs = dict[str, Callable[[], Job]]
"""For each of "forward", "gradient", "EM" and "learning", what prepares it."""


class UnsupportedError(Exception):
    """The library cannot build this circuit. The message says why."""


@dataclass(frozen=True)
class Workload:
    circuit: Model  # ours, without classes; a peer copies its structure
    settings: dict[str, Any]  # of the model
    train: Tensor
    valid: Tensor


def autograd_jobs(module: nn.Module, log_prob: Callable[[Tensor], Tensor]) -> Jobs:
    def forward() -> Job:
        module.eval()
        return torch.no_grad()(log_prob)

    def gradient() -> Job:
        optimizer = torch.optim.Adam(module.train().parameters(), ADAM_STEP, fused=True)

        def step(x: Tensor) -> Tensor:
            optimizer.zero_grad()
            loss = -log_prob(x).mean()
            loss.backward()
            optimizer.step()
            return loss.detach()

        return step

    return {"forward": forward, "gradient": gradient}


class Layers(Protocol):
    """A library's building blocks. Each returns a region: a vector of units."""

    def leaf(self, variable: int, units: int) -> Any: ...

    def elementwise(self, regions: Sequence[Any]) -> Any: ...

    def pairs(self, left: Any, right: Any) -> Any: ...

    def mix(self, regions: Sequence[Any], units: int) -> Any: ...


def assemble(circuit: Model, layers: Layers) -> Any:
    """The root of a circuit with the same regions, scopes and units as ours, but with no
    weights shared between regions."""
    if isinstance(circuit, HiddenChowLiuTree):
        return _hidden_tree(circuit, layers)
    assert isinstance(circuit, RatSpn | LayeredCircuit)
    structure = circuit.structure()
    regions = [
        _product(layers, [layers.leaf(variable, structure["leaves"]) for variable in scope])
        for scope in circuit.graph.leaf_scopes
    ]
    if isinstance(circuit, RatSpn):
        for partitions in circuit.graph.inner_regions:
            products = [layers.pairs(regions[left], regions[right]) for left, right in partitions]
            regions.append(layers.mix(products, structure["sums"] if len(products) == 1 else 1))
        return regions[-1]

    def multiply(table: list[list[int]]) -> list[Any]:
        return [_product(layers, [regions[child] for child in children]) for children in table]

    for level in structure["layout"]["levels"]:
        regions = [layers.mix([product], level["sums"]) for product in multiply(level["children"])]
    return layers.mix(multiply(structure["layout"]["top"]), 1)


def _hidden_tree(circuit: HiddenChowLiuTree, layers: Layers) -> Any:
    def message(node: int, units: int) -> Any:
        children = [child for child, parent in enumerate(circuit.parents) if parent == node]
        below = [message(child, circuit.states) for child in children]
        return layers.mix([_product(layers, [layers.leaf(node, circuit.states), *below])], units)

    return message(circuit.parents.index(ROOT), 1)


def _product(layers: Layers, regions: Sequence[Any]) -> Any:
    return regions[0] if len(regions) == 1 else layers.elementwise(regions)
