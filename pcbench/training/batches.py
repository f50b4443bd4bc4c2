"""Mini-batches sliced from tensors in memory."""

from collections.abc import Iterator
from math import ceil

import torch
from torch import Tensor

from pcbench.data.dataset import Split

Batch = tuple[Tensor, Tensor | None]


class Batches:
    """The rows of a split; with a seed, shuffled anew on every pass."""

    def __init__(self, split: Split, size: int, seed: int | None = None) -> None:
        self.x = torch.from_numpy(split.x)
        self.y = None if split.y is None else torch.from_numpy(split.y)
        self.size = size
        self.generator = None if seed is None else torch.Generator().manual_seed(seed)

    def state_dict(self) -> dict[str, Tensor]:
        return {"order": self.generator.get_state()} if self.generator else {}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        if self.generator:
            self.generator.set_state(state["order"])

    def __len__(self) -> int:
        return ceil(len(self.x) / self.size)

    def __iter__(self) -> Iterator[Batch]:
        if self.generator is None:
            order = torch.arange(len(self.x))
        else:
            order = torch.randperm(len(self.x), generator=self.generator)
        for rows in order.split(self.size):
            yield self.x[rows], None if self.y is None else self.y[rows]
