"""Convert a circuit that another library holds in memory. None of them is ever imported."""

import os
from collections.abc import Sequence

from pcbench.circuits.graphs.build import as_given
from pcbench.circuits.importers.cirkit import from_cirkit
from pcbench.circuits.importers.deeprob import from_deeprob
from pcbench.circuits.importers.objects import library_of
from pcbench.circuits.importers.pyjuice import from_pyjuice
from pcbench.circuits.importers.spflow import from_spflow
from pcbench.circuits.region_graph import StructureError
from pcbench.graph import Node
from pcbench.models.base import Model

CONVERTERS = {
    "cirkit": from_cirkit,
    "deeprob": from_deeprob,
    "pyjuice": from_pyjuice,
    "spflow": from_spflow,
}


def convert(circuit: object) -> Model:
    if isinstance(circuit, Node):
        return as_given([circuit])
    if isinstance(circuit, str | os.PathLike):
        raise StructureError("pcbench.convert takes a live circuit. pcbench.load opens a file.")
    if isinstance(circuit, Sequence) and circuit:
        return as_given(circuit)
    for library in map(library_of, type(circuit).__mro__):
        if library in CONVERTERS:
            return as_given(*CONVERTERS[library](circuit))
        if library == "sparc":
            raise StructureError("Save a circuit of SparC as JSON, and open it with pcbench.load.")
    raise StructureError(
        f"pcbench cannot convert a {type(circuit).__name__}. It takes circuits of cirkit, SPFlow, "
        "DeeProb-kit and PyJuice, and the nodes of pcbench.graph."
    )
