"""PyJuice's circuits, compiled or as their root's nodes. Units stand in blocks of equal size."""

from typing import Any

import numpy as np
import torch

from pcbench.circuits.importers.objects import children_first, kind_of
from pcbench.circuits.importers.records import unsupported
from pcbench.circuits.importers.units import Maker, Roots, Units, array, sized_first
from pcbench.circuits.region_graph import StructureError
from pcbench.graph import Indicator


def from_pyjuice(circuit: Any) -> Roots:
    if hasattr(circuit, "root_ns"):
        circuit.update_parameters()  # training changes only the compiled copy
        circuit = circuit.root_ns
    return Roots(list(sized_first(_outputs, circuit)))


def _outputs(root: Any, make: Maker) -> Units:
    made: dict[int, Units] = {}
    for place, nodes in enumerate(children_first(root, lambda own: getattr(own, "chs", ()))):
        where, kind = f"node vector {place}", kind_of(nodes, "pyjuice")
        if kind not in ("InputNodes", "ProdNodes", "SumNodes"):
            raise unsupported(where, kind)
        inputs, name = [made[id(child)] for child in nodes.chs], f"a unit of {where} ({kind})"
        if kind == "InputNodes":
            units = _leaves(nodes, make, name)
        else:
            units = (_sums if kind == "SumNodes" else _products)(nodes, inputs, make, name)
        made[id(nodes)] = units.ravel()
    return made[id(root)]


def _parameters(nodes: Any, name: str) -> Any:
    if (parameters := nodes.get_source_ns().get_params()) is None:
        raise StructureError(f"There are no parameters yet for {name}. Call init_parameters().")
    return parameters


def _leaves(nodes: Any, make: Maker, name: str) -> Units:
    kind = kind_of(nodes.dist, "pyjuice", "fw_mar_fn")
    if kind not in ("Bernoulli", "Categorical", "Gaussian", "Literal") or len(nodes.scope) != 1:
        raise unsupported(name, kind)
    (variable,) = nodes.scope
    if kind == "Literal":
        return array([Indicator(variable, nodes.dist.lit, name=name)] * nodes.num_nodes, [-1])
    table = _parameters(nodes, name).double().reshape(nodes.num_nodes, -1)
    if kind == "Gaussian":
        return make.gaussians(torch.tensor(variable), table[:, 0], table[:, 1], name)
    shares = torch.cat([1 - table, table], 1) if kind == "Bernoulli" else table
    return make.discrete(torch.tensor(variable), shares, name)


def _products(nodes: Any, inputs: list[Units], make: Maker, name: str) -> Units:
    size = nodes.block_size if nodes.is_block_sparse() else 1
    edges = zip(inputs, nodes.edge_ids.cpu().numpy().T, strict=True)
    return make.products([units.reshape(-1, size)[own] for units, own in edges], name)


def _sums(nodes: Any, inputs: list[Units], make: Maker, name: str) -> Units:
    below, blocks = np.concatenate(inputs).reshape(-1, nodes.ch_block_size), []
    parents, children = nodes.edge_ids.cpu().numpy()
    for block in range(nodes.num_node_blocks):
        own = np.flatnonzero(parents == block)
        table = _parameters(nodes, name)[own].transpose(0, 1).flatten(1)
        blocks.append(make.sums(below[children[own]].ravel(), table, name))
    return np.concatenate(blocks)
