"""PyJuice's circuits keep their likelihood. It computes that on a GPU alone; without one, its
nodes are evaluated here, from the dense matrices that it gives for its sums."""

import numpy as np
import pyjuice as juice
import pytest
import torch
from pyjuice.nodes import distributions
from scipy.stats import norm

import pcbench
from tests.circuits.peers.common import CATEGORIES, assert_converts, table

LEAVES = {
    "bits": distributions.Bernoulli,
    "categories": lambda: distributions.Categorical(CATEGORIES),
    "numbers": lambda: distributions.Gaussian(5.0, 4.0),
}


def nodes(kind, block):
    """With sparse sums and products, several children, and tied parameters."""
    inputs = [juice.inputs(v, 2, LEAVES[kind](), block_size=block) for v in range(3)]
    inputs.append(inputs[0].duplicate(3, tie_params=True))
    crossed = juice.multiply(*inputs[:2], edge_ids=torch.tensor([[0, 1], [1, 0], [1, 1]]))
    edges = torch.tensor([[0, 0, 1, 1, 1], [3, 0, 1, 2, 4]])
    left = juice.summate(
        juice.multiply(*inputs[:2]), crossed, num_node_blocks=2, edge_ids=edges, block_size=block
    )
    right = juice.summate(juice.multiply(*inputs[2:]), num_node_blocks=2, block_size=block)
    pairs = torch.stack([torch.arange(2 * block), torch.arange(2 * block).flip(0)], 1)
    top = juice.multiply(left, right, edge_ids=pairs, sparse_edges=True)
    return juice.summate(top, num_node_blocks=1, block_size=1)


def values(own, x):
    """(units, rows)."""
    if own.is_input():
        (variable,), kind = own.scope, type(own.dist).__name__
        column, given = x[:, variable], own.get_source_ns().get_params().double()
        given, codes = given.view(own.num_nodes, -1).numpy(), np.nan_to_num(column).astype(int)
        if kind == "Gaussian":
            found = norm.pdf(column, given[:, :1], given[:, 1:])
        else:
            found = given[:, codes] if kind == "Categorical" else np.where(codes, given, 1 - given)
        return np.where(np.isnan(column), 1, found)
    below = [values(child, x) for child in own.chs]
    if own.is_sum():
        return own.get_params(as_matrix=True).double().numpy() @ np.concatenate(below)
    size = own.num_nodes // len(own.edge_ids)
    edges = [[block * size + at for at in range(size)] for block in own.edge_ids.numpy()]
    return np.array(
        [np.prod([v[i] for v, i in zip(below, u, strict=True)], 0) for b in edges for u in b]
    )


@pytest.mark.parametrize("block", [1, 2])
@pytest.mark.parametrize("kind", LEAVES)
def test_nodes(kind, block):
    root = nodes(kind, block)
    root.init_parameters()
    assert_converts(root, lambda x: np.log(values(root, x)), table(kind, 50, 4))


def test_literals():
    bits = [juice.inputs(0, 1, distributions.Literal(value)) for value in (0, 1)]
    root = juice.summate(*bits, num_node_blocks=1)
    root.set_params(torch.tensor([0.25, 0.75]))
    assert pcbench.convert(root).log_prob([[0], [1]]).exp().tolist() == pytest.approx([0.25, 0.75])


@pytest.mark.gpu
@pytest.mark.parametrize("kind", LEAVES)
def test_a_compiled_circuit_after_a_step(kind):
    circuit, x = juice.compile(nodes(kind, 2), verbose=False).to("cuda"), table(kind, 64, 4)

    def log_prob(rows):
        rows = torch.tensor(rows, device="cuda")
        known = rows.nan_to_num() if kind == "numbers" else rows.nan_to_num().long()
        return circuit(known, missing_mask=rows.isnan(), force_use_fp32=True).cpu()

    circuit.init_param_flows(flows_memory=0.0)
    log_prob(x).mean().backward()
    circuit.mini_batch_em(step_size=0.5, pseudocount=0.1)
    assert_converts(circuit, log_prob, x)


def test_what_is_refused():
    with pytest.raises(ValueError, match="init_parameters"):
        pcbench.convert(nodes("bits", 1))
    with pytest.raises(ValueError, match=r"node vector 0.*DiscreteLogistic"):
        pcbench.convert(juice.inputs(0, 1, distributions.DiscreteLogistic([-1.0, 1.0], 4)))
