"""A Chow-Liu tree over bits, as indicators and sums."""

from collections.abc import Sequence

from pcbench.circuits.chow_liu import ROOT, depths
from pcbench.circuits.graphs.checks import MAX_VARIABLES
from pcbench.circuits.region_graph import StructureError
from pcbench.graph import Indicator, Node, Product, Sum

EDGES_A_VARIABLE = 8

Table = Sequence[Sequence[float]]
"""By the parent's value, then by the variable's own. The root's second row is not read."""


def tree(
    variables: Sequence[int], parents: Sequence[int], tables: Sequence[Table], name: str
) -> Node:
    """`parents` are places in `variables`."""
    if len(parents) > MAX_VARIABLES:
        raise StructureError(f"The tree of {name} has more than {MAX_VARIABLES:,} variables.")
    if parents.count(ROOT) != 1:
        raise StructureError(f"The tree of {name} has {parents.count(ROOT)} roots instead of one.")
    try:
        upwards = depths(parents).argsort()[::-1].tolist()
    except StructureError as error:
        raise StructureError(f"The tree of {name} is damaged. {error}") from None
    factors: list[list[list[Node]]] = [
        [[Indicator(variable, value, name=name)] for value in (0, 1)] for variable in variables
    ]

    def sides(place: int) -> list[Node]:
        return [Product(own, name=name) if own[1:] else own[0] for own in factors[place]]

    for place in upwards[:-1]:
        children = sides(place)
        for above, shares in zip(factors[parents[place]], tables[place], strict=True):
            above.append(Sum(children, shares, name=name))
    return Sum(sides(upwards[-1]), tables[upwards[-1]][0], name=name)
