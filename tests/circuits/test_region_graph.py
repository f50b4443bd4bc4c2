import pytest

from pcbench.circuits.leaves import gaussian
from pcbench.circuits.rat import RatSpn
from pcbench.circuits.region_graph import RegionGraph, StructureError, random_leaf_scopes


@pytest.mark.parametrize(
    ("leaves", "inner", "message"),
    [
        ([(0, 1), (1, 2)], [[(0, 1)]], "Not decomposable"),
        ([(0, 0, 1, 2)], [], "Not decomposable"),
        ([(0,), (1,), (1, 2)], [[(0, 1), (0, 2)]], "Not smooth"),
        ([(0,), (1,)], [[(0, 1)]], "cover exactly 3"),
        ([(0,), (1, 2)], [[(0, 2)]], "does not precede"),
    ],
)
def test_invalid_graphs_are_refused(leaves, inner, message):
    with pytest.raises(StructureError, match=message):
        RegionGraph(3, leaves, inner)


def test_a_circuit_checks_its_structure_when_built():
    with pytest.raises(StructureError, match="Not decomposable"):
        RatSpn(3, [(0, 1), (1, 2)], depth=1, leaves=2, sums=2)
    with pytest.raises(StructureError, match="Not smooth"):
        RatSpn(3, [(0,), (0,), (1, 2), (1,)], depth=1, leaves=2, sums=2)


def test_random_splits_are_balanced_and_seeded():
    scopes = random_leaf_scopes(69, depth=3, repetitions=5, seed=0)
    assert len(scopes) == 40
    assert {len(scope) for scope in scopes} == {8, 9}
    assert scopes == random_leaf_scopes(69, 3, 5, seed=0) != random_leaf_scopes(69, 3, 5, seed=1)


def test_padding_is_not_counted_as_parameters():
    model = RatSpn(5, random_leaf_scopes(5, 2, 3, 0), 2, 4, 6, classes=2, family=gaussian(0.1))
    leaves, inner, roots, prior = 3 * 5 * 4 * 2, 3 * 2 * 6 * 4**2, 2 * 3 * 6**2, 2
    assert model.count_parameters() == leaves + inner + roots + prior
