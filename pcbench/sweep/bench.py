"""What an attack has to work with, besides the model and the data."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from pcbench.data.files import DataFolders

if TYPE_CHECKING:
    from pcbench.sweep.components.base import Samples


@dataclass(frozen=True)
class Bench:
    seed: int
    folders: DataFolders

    def in_batches(
        self,
        name: str,
        rows: NDArray[np.int64],
        size: int,
        work: Callable[[NDArray[np.int64]], Samples],
    ) -> Samples:
        """Join what `work` gives for each batch of `rows`, under a progress bar."""
        parts = []
        with tqdm(desc=name, total=len(rows), unit=" rows", leave=False, disable=None) as bar:
            for start in range(0, len(rows), size):
                batch = rows[start : start + size]
                parts.append(work(batch))
                bar.update(len(batch))
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
