"""Convert a circuit that another library holds in memory. None of them is ever imported."""

from collections.abc import Sequence

from pcbench.circuits.graphs.build import as_given
from pcbench.circuits.region_graph import StructureError
from pcbench.graph import Node
from pcbench.models.base import Model


def convert(circuit: object) -> Model:
    if isinstance(circuit, Node):
        return as_given([circuit])
    if isinstance(circuit, Sequence) and circuit and not isinstance(circuit, str):
        return as_given(circuit)
    raise StructureError(f"pcbench cannot convert a {type(circuit).__name__}.")
