import pytest
import torch

from pcbench.baselines.mlp import Mlp


@pytest.mark.parametrize(
    ("features", "classes", "depth", "width", "parameters"),
    [(4, 2, 2, 215, 47_947), (18, 4, 3, 847, 1_455_997), (30, 2, 4, 617, 1_164_281)],
)
def test_matching_gives_the_networks_of_the_thesis(features, classes, depth, width, parameters):
    for target in (parameters - 100, parameters, parameters + 100):
        model = Mlp.matching(features, classes, depth, target)
        assert (model.width, model.count_parameters()) == (width, parameters)


def test_missing_values_are_refused():
    with pytest.raises(ValueError, match="missing values"):
        Mlp(2, 2, 1, 3)(torch.tensor([[0, torch.nan]]))
