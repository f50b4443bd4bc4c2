"""Which test rows, and which of their variables, an evaluation takes."""

import numpy as np
from numpy.typing import NDArray


def stratified_sample(y: NDArray[np.int64], size: int, seed: int) -> NDArray[np.int64]:
    """Sorted indices of at most `size` rows, with the classes in the same proportions as in y."""
    random = np.random.default_rng(seed)
    shuffled = random.permutation(len(y))
    if size >= len(y):
        return np.sort(shuffled)
    by_class = shuffled[np.argsort(y[shuffled], kind="stable")]
    # Even steps from a random start give every row the same chance.
    return np.sort(by_class[(np.arange(size) * len(y) + random.integers(len(y))) // size])


def rows_to_attack(
    y: NDArray[np.int64], correct: NDArray[np.bool_], size: int, seed: int
) -> NDArray[np.int64]:
    """A stratified sample of the correct rows. Each class is taken in an order that does not
    depend on the model, so that two models meet mostly the same rows."""
    order = np.random.default_rng(seed).permutation(len(y))
    order = order[correct[order]]
    labels = y[correct]
    quotas = np.bincount(labels[stratified_sample(labels, size, seed)], minlength=1)
    return np.sort(np.concatenate([order[y[order] == c][:n] for c, n in enumerate(quotas)]))


def query_mask(variables: int, percentage: int, seed: int) -> NDArray[np.bool_]:
    """The query variables. They depend on nothing else, so every model gets the same ones."""
    ranks = np.random.RandomState(seed).permutation(variables)
    return ranks < max(1, round(variables * percentage / 100))
