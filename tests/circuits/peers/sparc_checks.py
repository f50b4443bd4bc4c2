"""Files that SparC writes have SparC's likelihood."""

import gzip

import numpy as np
import pytest
import sparc
from sparc import structures
from sparc.io import CircuitSerializer

import pcbench
from tests.circuits.peers.common import CATEGORIES, assert_same, table, with_gaps

LEAVES = [
    ("bits", structures.Bernoulli()),
    ("bits", structures.Categorical(2)),
    ("categories", structures.Categorical(CATEGORIES)),
    ("categories", structures.DiscreteLogistic(CATEGORIES)),
    ("numbers", structures.Gaussian()),
]
SHAPES = {
    "rat": lambda leaf: structures.RAT_SPN(8, 3, 2, 2, input_dist=leaf, seed=0),
    "chain": lambda leaf: structures.GeneralizedHMM(8, 3, input_dist=leaf, seed=0),
    "hclt": lambda leaf: structures.HCLT(table("bits"), 3, num_bins=2, input_dist=leaf),
}


def assert_loads(root, x, folder, dtype):
    CircuitSerializer.save(root, plain := folder / "circuit.json")
    (packed := folder / "circuit.json.gz").write_bytes(gzip.compress(plain.read_bytes()))
    for model in map(pcbench.load, (plain, packed)):
        for rows in (x.astype(dtype), with_gaps(x).astype(np.float64)):
            assert_same(model.double().log_prob(rows), root.log_likelihood(rows))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("kind", "leaf"), LEAVES)
def test_its_structures(shape, kind, leaf, tmp_path):
    dtype = np.float64 if kind == "numbers" else np.int32
    assert_loads(SHAPES[shape](leaf), table(kind), tmp_path, dtype)


def test_literals_and_indicators(tmp_path):
    sides = [
        sparc.ProductNode([sparc.LiteralInputNode(0, 0), sparc.BernoulliInputNode(1, 0.2)]),
        sparc.ProductNode([sparc.LiteralInputNode(0, 1), sparc.IndicatorInputNode(1, 1, 2)]),
    ]
    root = sparc.SumNode(sides, [0.3, 0.7])
    assert_loads(root, table("bits", columns=2), tmp_path, np.int32)
    with pytest.raises(ValueError, match="as JSON"):
        pcbench.convert(root)
