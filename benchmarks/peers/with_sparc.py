"""SparC, compiled. It has no EM and no shared weights, and steps by projected gradient."""

from collections.abc import Sequence
from itertools import chain, product
from typing import Any

import numpy as np
import sparc
import torch
from sparc.optim import apply_grads
from torch import Tensor

from benchmarks.peers.workload import ADAM_STEP, Jobs, UnsupportedError, Workload, assemble
from pcbench.circuits.cutset import CutsetNetwork


class _Layers:
    def __init__(self, binary: bool) -> None:
        self.binary = binary
        self.random = np.random.default_rng(0)

    def leaf(self, variable: int, units: int) -> Any:
        values = self.random.uniform(0.1, 0.9, units)
        if self.binary:
            return [sparc.BernoulliInputNode(variable, p) for p in values]
        return [sparc.GaussianInputNode(variable, mean, 1.0) for mean in values]

    def elementwise(self, regions: Sequence[Any]) -> Any:
        return [sparc.ProductNode(list(units)) for units in zip(*regions, strict=True)]

    def pairs(self, left: Any, right: Any) -> Any:
        return [sparc.ProductNode(list(units)) for units in product(left, right)]

    def mix(self, regions: Sequence[Any], units: int) -> Any:
        children = list(chain(*regions))
        weights = self.random.dirichlet(np.ones(len(children)), units)
        return [sparc.SumNode(children, own.tolist()) for own in weights]


def jobs(workload: Workload) -> Jobs:
    if isinstance(workload.circuit, CutsetNetwork):
        raise UnsupportedError("no cutset networks")
    if not workload.train.is_cpu:
        raise UnsupportedError("no GPU support")
    binary = bool(workload.circuit.binary)
    (root,) = assemble(workload.circuit, _Layers(binary))
    return jobs_of(root, binary)


def jobs_of(root: Any, binary: bool) -> Jobs:
    sparc.set_num_threads(torch.get_num_threads())
    compiled = root.compile()
    dtype = np.int32 if binary else np.float64

    def step(x: Tensor) -> float:
        score, gradients = compiled.mean_log_likelihood_and_grad(x.numpy().astype(dtype))
        apply_grads(root, gradients, ADAM_STEP, ascent=True)
        compiled.refresh_parameters()
        return float(score)

    return {
        "forward": lambda: lambda x: compiled.log_likelihood(x.numpy().astype(dtype)),
        "gradient": lambda: step,
    }
