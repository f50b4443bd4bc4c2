"""What the comparisons with other libraries share. `make test-peers` runs them."""

import numpy as np
import torch

import pcbench

KINDS = ("bits", "categories", "numbers")
CATEGORIES = 4


def table(kind, rows=300, columns=8, seed=0):
    """Its columns depend on each other. A mixed one has each kind in turn."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 2)) @ np.random.default_rng(0).normal(size=(2, columns))
    x += 0.7 * random.normal(size=x.shape)
    forms = {"bits": x > 0, "categories": np.digitize(x, [-1, 0, 1]), "numbers": 3 * x + 5}
    kinds = [KINDS[column % 3] if kind == "mixed" else kind for column in range(columns)]
    return np.stack([forms[own][:, column] for column, own in enumerate(kinds)], 1).astype("f")


def with_gaps(x):
    return np.where(np.random.default_rng(0).random(x.shape) < 0.3, np.nan, x).astype("f")


def assert_same(ours, theirs):
    theirs = torch.as_tensor(theirs).detach().double().reshape(ours.shape)
    assert theirs.isfinite().any()
    theirs = theirs.masked_fill(theirs < -1e30, -torch.inf)  # DeeProb-kit's log 0
    torch.testing.assert_close(ours.double(), theirs, atol=1e-4, rtol=0)


def assert_converts(circuit, log_prob, x, gaps=True):
    model = pcbench.convert(circuit)
    for rows in (x, with_gaps(x))[: 1 + gaps]:
        assert_same(model.log_prob(rows), log_prob(rows))
    return model
