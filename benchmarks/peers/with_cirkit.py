"""cirkit, with folding and its graph optimisations on."""

from collections.abc import Sequence
from typing import Any

from cirkit.backend.torch.em_optimizer import EM
from cirkit.pipeline import PipelineContext
from cirkit.symbolic import layers
from cirkit.symbolic.circuit import Circuit
from cirkit.templates.utils import Parameterization, parameterization_to_factory
from cirkit.utils.scope import Scope
from torch import Tensor

from benchmarks.peers.workload import (
    EM_STEP,
    Job,
    Jobs,
    UnsupportedError,
    Workload,
    assemble,
    autograd_jobs,
)
from pcbench.circuits.cutset import CutsetNetwork
from pcbench.circuits.rat import RatSpn


class _Layers:
    """For EM, cirkit needs parameters without an activation."""

    def __init__(self, binary: bool, for_em: bool) -> None:
        self.binary = binary
        self.inputs: dict[Any, list[Any]] = {}
        self.simplex = parameterization_to_factory(
            Parameterization("dirichlet") if for_em else Parameterization("normal", "softmax")
        )
        positive = Parameterization("uniform", initialization_kwargs={"a": 0.7})
        self.deviation = parameterization_to_factory(positive) if for_em else None

    def leaf(self, variable: int, units: int) -> Any:
        scope = Scope([variable])
        if self.binary:
            leaf = layers.CategoricalLayer(
                scope, units, num_categories=2, probs_factory=self.simplex
            )
        else:
            leaf = layers.GaussianLayer(scope, units, stddev_factory=self.deviation)
        return self._add(leaf, [])

    def elementwise(self, regions: Sequence[Any]) -> Any:
        return self._add(layers.HadamardLayer(regions[0].num_output_units, len(regions)), regions)

    def pairs(self, left: Any, right: Any) -> Any:
        return self._add(layers.KroneckerLayer(left.num_output_units), [left, right])

    def mix(self, regions: Sequence[Any], units: int) -> Any:
        if len(regions) > 1:  # as in cirkit's templates, where each sum fuses with its product
            regions = [self.mix([region], units) for region in regions]
        inputs = regions[0].num_output_units
        layer = layers.SumLayer(inputs, units, len(regions), weight_factory=self.simplex)
        return self._add(layer, regions)

    def _add(self, layer: Any, inputs: Sequence[Any]) -> Any:
        self.inputs[layer] = list(inputs)
        return layer


def jobs(workload: Workload) -> Jobs:
    if isinstance(workload.circuit, CutsetNetwork):
        raise UnsupportedError("no cutset networks")

    def compiled(for_em: bool) -> Any:
        built = _Layers(bool(workload.circuit.binary), for_em)
        root = assemble(workload.circuit, built)
        inner = {layer: inputs for layer, inputs in built.inputs.items() if inputs}
        # The layer into which it fuses a RAT-SPN's products and sums has no EM step.
        fuse = not (for_em and isinstance(workload.circuit, RatSpn))
        context = PipelineContext(backend="torch", semiring="lse-sum", fold=True, optimize=fuse)
        return context.compile(Circuit(list(built.inputs), inner, [root])).to(workload.train.device)

    def em() -> Job:
        circuit = compiled(for_em=True)
        optimizer = EM(circuit, EM_STEP, pseudocount=0.001)

        def step(x: Tensor) -> None:
            optimizer.zero_grad()
            circuit(x).sum().backward()
            optimizer.step()

        return step

    circuit = compiled(for_em=False)
    return autograd_jobs(circuit, circuit) | {"EM": em}
