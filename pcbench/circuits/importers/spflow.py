"""The modules of SPFlow 1.1. Here each gives (features, repetitions, channels)."""

import math
from typing import Any

import numpy as np
import torch

from pcbench.circuits.importers.objects import children_first, kind_of
from pcbench.circuits.importers.records import unsupported
from pcbench.circuits.importers.trees import EDGES_A_VARIABLE, tree
from pcbench.circuits.importers.units import Maker, Roots, Units, array, sized_first
from pcbench.circuits.region_graph import StructureError

AXES = {1: 0, 2: 2, 3: 1}  # from SPFlow's, which are rows, features, channels and repetitions
CLASSIFIERS = {"Einet": "num_classes", "NaiveBayes": "num_classes", "RatSPN": "n_root_nodes"}
WRAPPERS = dict.fromkeys(CLASSIFIERS, "root_node") | {"ConvPc": "inputs", "ImageWrapper": "module"}


def from_spflow(module: Any) -> Roots:
    prior = None
    if (kind := _kind(module)) in CLASSIFIERS and getattr(module, CLASSIFIERS[kind]) > 1:
        prior = module.root_node.log_weights.double().exp().flatten().tolist()
        module = module.root_node.inputs
    return Roots(list(sized_first(_outputs, module)), prior)


def _kind(module: object) -> str:
    return kind_of(module, "spflow", "log_likelihood")


def _inputs(module: Any) -> list[Any]:
    inputs = getattr(module, WRAPPERS.get(_kind(module), "inputs"), None)
    if inputs is None:
        return []
    return list(inputs) if isinstance(inputs, list | torch.nn.ModuleList) else [inputs]


def _outputs(root: Any, make: Maker) -> Units:
    made: dict[int, list[Units]] = {}  # a split has several
    for place, module in enumerate(children_first(root, _inputs)):
        inputs = [own for child in _inputs(module) for own in made[id(child)]]
        where = f"module {place} ({type(module).__name__})"
        if (kind := _kind(module)).startswith("Split"):
            made[id(module)] = _split(module, kind, inputs[0], where)
        else:
            made[id(module)] = [(_inner if inputs else _leaves)(module, inputs, make, where)]
    units, *others = made[id(root)]
    if others or units.shape[1] > 1:
        raise StructureError("The last module has several splits or repetitions. Mix them first.")
    return make.products(list(units[:, 0]), "the product of the last module's features")


def _leaves(module: Any, _: list[Units], make: Maker, where: str) -> Units:
    if (kind := _kind(module)) not in ("LeafModule", "CLTree"):
        raise unsupported(where, kind)
    if module.is_conditional:
        raise StructureError(f"pcbench cannot convert {where}, which is conditional.")
    variables, name = list(module.scope.query), f"a leaf of {where}"
    if kind == "LeafModule":
        by_feature = torch.tensor(variables)[:, None, None]
        return make.leaves(by_feature, module.distribution(), name).swapaxes(1, 2)
    if module.K != 2:
        raise StructureError(f"pcbench converts trees over bits alone, and {where} is not one.")
    tables = module.log_cpt.double().exp().permute(2, 1, 0, 4, 3)
    units = np.empty((len(variables), *tables.shape[:2]), object)  # the first feature holds all
    if not make.counts(EDGES_A_VARIABLE * units.size):
        parents, each = module.parents.tolist(), tables.flatten(0, 1).tolist()
        units[0] = array((tree(variables, parents, own, name) for own in each), units.shape[1:])
    return units


def _split(module: Any, kind: str, units: Units, where: str) -> list[Units]:
    if kind == "SplitConsecutive":
        size, axis = len(units) // module.num_splits, AXES[module.dim]
        return np.split(units, range(size, units.shape[axis], size), axis)
    if kind == "SplitInterleaved":
        return [units[first :: module.num_splits] for first in range(module.num_splits)]
    if kind == "SplitByIndex":
        return [units[own] for own in module.indices]
    raise unsupported(where, kind)


def _inner(module: Any, inputs: list[Units], make: Maker, where: str) -> Units:
    kind, units, name = _kind(module), inputs[0], f"a unit of {where}"
    if kind in WRAPPERS:
        return units
    if kind == "Cat":
        return np.concatenate(inputs, AXES[module.dim])
    if kind == "Product":
        return make.products(list(units[:, None]), name)
    if kind == "ElementwiseProduct":
        return make.products(inputs, name)
    if kind == "OuterProduct":
        return make.pairs(inputs, name)
    if kind == "Factorize":
        held = module.indices.cpu().numpy().transpose(1, 2, 0) != 0
        by_repetition = np.broadcast_to(units, (len(units), held.shape[1], units.shape[2]))
        regions = [
            [make.products(list(by_repetition[own, at]), name) for at, own in enumerate(region)]
            for region in held
        ]
        return np.array(regions)
    if kind == "ProdConv":
        return make.products(_windows(module, units), name)
    return _sums(module, kind, inputs, make, where)


def _sums(module: Any, kind: str, inputs: list[Units], make: Maker, where: str) -> Units:
    units, name = inputs[0], f"a unit of {where}"

    def weights(*axes: int) -> Any:
        return module.log_weights.double().exp().permute(axes)

    if kind == "Sum":
        return make.sums(units, weights(0, 3, 2, 1), name)
    if kind == "RepetitionMixingLayer":
        return make.sums(units.swapaxes(1, 2), weights(0, 1, 2)[:, :, None], name).swapaxes(1, 2)
    if kind == "ElementwiseSum":
        mixed = make.sums(np.stack(np.broadcast_arrays(*inputs), -1), weights(0, 4, 1, 2, 3), name)
        return mixed.reshape(*mixed.shape[:2], -1)
    if kind == "EinsumLayer":
        return make.sums(make.pairs(inputs, name), weights(0, 2, 1, 3, 4).flatten(3), name)
    if kind == "LinsumLayer":
        return make.sums(make.products(inputs, name), weights(0, 2, 1, 3), name)
    if kind == "SumConv":
        side = math.isqrt(len(units))
        place = torch.arange(side) % (module.kernel_size if side >= module.kernel_size else 1)
        return make.sums(units, weights(2, 3, 4, 0, 1)[place[:, None], place].flatten(0, 1), name)
    raise unsupported(where, kind)


def _windows(module: Any, units: Units) -> list[Units]:
    """For each place in a window, its unit in every window."""
    high, wide = module.kernel_size_h, module.kernel_size_w
    image = units.reshape(module._input_h, module._input_w, *units.shape[1:])
    margins = [(module.padding_h,) * 2, (module.padding_w,) * 2, (0, 0), (0, 0)]
    image = np.pad(image, margins, constant_values=np.array(None))
    image = image[: len(image) // high * high, : image.shape[1] // wide * wide]
    return [
        image[row::high, column::wide].reshape(-1, *units.shape[1:])
        for row, column in np.ndindex(high, wide)
    ]
