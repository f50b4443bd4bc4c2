"""Mini-batches sliced from tensors in memory; an accelerator gets the whole split once a pass."""

from collections.abc import Iterator
from math import ceil

import torch
from torch import Tensor

from pcbench.data.dataset import Split

Batch = tuple[Tensor, Tensor | None]


class Batches:
    """The rows of a split; with a seed, shuffled anew on every pass."""

    def __init__(
        self, split: Split, size: int, seed: int | None = None, skip_lone_row: bool = False
    ) -> None:
        self.x = torch.from_numpy(split.x)
        self.y = None if split.y is None else torch.from_numpy(split.y)
        self.size = size
        self.rows = len(self.x) - (skip_lone_row and len(self.x) % size == 1)
        self.device = torch.device("cpu")
        self.generator = None if seed is None else torch.Generator().manual_seed(seed)

    def shuffle_once(self) -> None:
        """Into an order that depends on nothing but the number of rows."""
        order = torch.randperm(len(self.x), generator=torch.Generator().manual_seed(0))
        self.x, self.y = self.x[order], None if self.y is None else self.y[order]

    def state_dict(self) -> dict[str, Tensor]:
        return {"order": self.generator.get_state()} if self.generator else {}

    def load_state_dict(self, state: dict[str, Tensor]) -> None:
        if self.generator:
            self.generator.set_state(state["order"])

    def __len__(self) -> int:
        return ceil(self.rows / self.size)

    def __iter__(self) -> Iterator[Batch]:
        if self.generator is None:
            order = torch.arange(len(self.x))
        else:
            order = torch.randperm(len(self.x), generator=self.generator)
        x, y = self.x.to(self.device), None if self.y is None else self.y.to(self.device)
        for rows in order[: self.rows].to(self.device).split(self.size):
            yield x.index_select(0, rows), None if y is None else y.index_select(0, rows)
