"""cirkit's compiled circuits, folded and optimised or not."""

from typing import Any

import numpy as np
from torch.distributions import Binomial

from pcbench.circuits.importers.objects import kind_of
from pcbench.circuits.importers.records import unsupported
from pcbench.circuits.importers.units import Maker, Roots, Units, sized_first
from pcbench.circuits.region_graph import StructureError


def from_cirkit(circuit: Any) -> Roots:
    if (kind := _kind(circuit)) == "Circuit":
        raise StructureError("A symbolic circuit of cirkit has no weights yet. Compile it first.")
    if kind != "TorchCircuit":
        raise unsupported("this part of a circuit", kind)
    return Roots(sized_first(_outputs, circuit).ravel().tolist())


def _kind(part: object) -> str:
    return kind_of(part, "cirkit", "forward", "log_unnormalized_likelihood")


def _outputs(circuit: Any, make: Maker) -> Units:
    """Each layer gives (folds, units). The last entry has no layer, and picks the outputs."""
    made: list[Units] = []
    for place, entry in enumerate(circuit.address_book):
        layer, where = entry.module, f"layer {place}"
        if not entry.in_module_ids:
            made.append(_input(layer, make, where))
            continue
        folds = entry.in_fold_idx[0]
        sources = np.concatenate([made[own] for own in entry.in_module_ids[0]])
        inputs = sources[folds if isinstance(folds, tuple) else folds.cpu().numpy()]
        made.append(inputs if layer is None else _inner(layer, inputs, make, where))
    return made[-1]


def _input(layer: Any, make: Maker, where: str) -> Units:
    kind, variables = _kind(layer), layer.scope_idx
    name = f"a unit of {where} ({kind})"
    if kind == "TorchEmbeddingLayer":
        return make.discrete(variables, layer.weight(), name)
    if kind == "TorchCategoricalLayer":
        shares = layer.probs() if layer.logits is None else layer.logits().double().exp()
        return make.discrete(variables, shares, name)
    if kind == "TorchBinomialLayer":
        given = {key: parameter().double() for key, parameter in layer.params.items()}
        return make.leaves(variables, Binomial(layer.total_count, **given), name)
    if kind != "TorchGaussianLayer":
        raise unsupported(where, kind)
    if layer.log_partition is not None and layer.log_partition().any():
        raise StructureError(f"The Gaussians of {where} are not normalised.")
    return make.gaussians(variables, layer.mean(), layer.stddev(), name)


def _inner(layer: Any, inputs: Units, make: Maker, where: str) -> Units:
    """`inputs` is (folds, arity, units)."""
    kind, factors = _kind(layer), list(inputs.swapaxes(0, 1))
    name = f"a unit of {where} ({kind})"
    if kind in ("TorchHadamardLayer", "TorchCPTLayer"):
        units = make.products(factors, name)
    elif kind in ("TorchKroneckerLayer", "TorchTuckerLayer"):
        units = make.pairs(factors, name)
    elif kind == "TorchSumLayer":
        units = inputs.reshape(len(inputs), -1)
    else:
        raise unsupported(where, kind)
    return make.sums(units, layer.weight(), name) if "weight" in layer.params else units
