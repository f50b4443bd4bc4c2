"""PyJuice, which needs a GPU. It trains by EM alone."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import pyjuice as juice
import torch
from pyjuice.nodes import distributions
from torch import Tensor

from benchmarks.peers.workload import EM_STEP, Jobs, UnsupportedError, Workload, assemble
from pcbench.circuits.cutset import CutsetNetwork


class _Layers:
    """Its kernels want blocks of 2^k units, as large as the layers allow."""

    def __init__(self, binary: bool, block: int) -> None:
        self.binary, self.block = binary, block

    def leaf(self, variable: int, units: int) -> Any:
        kind = distributions.Categorical(2) if self.binary else distributions.Gaussian(0.0, 1.0)
        return juice.inputs(variable, units // self.block, kind, block_size=self.block)

    def elementwise(self, regions: Sequence[Any]) -> Any:
        factors = [part for own in regions for part in (own.chs if own.is_prod() else [own])]
        return juice.multiply(*factors)

    def pairs(self, left: Any, right: Any) -> Any:
        edges = torch.tensor(list(product(range(left.num_nodes), range(right.num_nodes))))
        sides = [own.chs if own.is_prod() else [own] for own in (left, right)]
        columns = [side for side, factors in enumerate(sides) for _ in factors]
        return juice.multiply(*sides[0], *sides[1], edge_ids=edges[:, columns], sparse_edges=True)

    def mix(self, regions: Sequence[Any], units: int) -> Any:
        block = min(units, self.block)
        products = [own if own.is_prod() else juice.multiply(own) for own in regions]
        return juice.summate(*products, num_node_blocks=units // block, block_size=block)


def jobs(workload: Workload) -> Jobs:
    if isinstance(workload.circuit, CutsetNetwork):
        raise UnsupportedError("no cutset networks")
    binary = bool(workload.circuit.binary)
    units = workload.settings.get("leaves") or workload.settings["states"]
    root = assemble(workload.circuit, _Layers(binary, block=units & -units))
    circuit = juice.compile(root, verbose=False).to(workload.train.device)

    def forward(x: Tensor) -> Any:
        return circuit(x.long() if binary else x)

    def em(x: Tensor) -> None:
        circuit.init_param_flows(flows_memory=0.0)
        forward(x).mean().backward()
        circuit.mini_batch_em(step_size=EM_STEP, pseudocount=0.001)

    return {"forward": lambda: torch.no_grad()(forward), "EM": lambda: em}
