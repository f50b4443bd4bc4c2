"""What an attack has to work with, besides the model and the data."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from pcbench.data.files import DataFolders
from pcbench.evaluation.outcome import Samples
from pcbench.runtime.atomic import replacing


@dataclass(frozen=True)
class Bench:
    seed: int
    folders: DataFolders | None = None
    progress: Path | None = None  # where finished steps are kept

    def step(self, name: str, work: Callable[[], Samples]) -> Samples:
        """`work()`, unless an interrupted run has done it."""
        if self.progress is None:
            return work()
        path = self.progress / f"{name}.npz"
        with suppress(FileNotFoundError, BadZipFile, EOFError, ValueError), path.open("rb") as file:
            return dict(np.load(file))
        arrays = work()
        with replacing(path) as file:
            np.savez(file, allow_pickle=False, **arrays)
        return arrays

    def in_batches(
        self,
        name: str,
        rows: NDArray[np.int64],
        size: int,
        work: Callable[[NDArray[np.int64]], Samples],
        after: Callable[[Samples], object] = lambda part: None,
    ) -> Samples:
        """Join what `work` gives for each batch of `rows`, under a progress bar. `after` gets each
        batch's part, also where that was kept from an interrupted run."""
        from tqdm import tqdm  # slow to import

        parts = []
        with tqdm(desc=name, total=len(rows), unit=" rows", leave=False, disable=None) as bar:
            for start in range(0, len(rows), size):
                batch = rows[start : start + size]
                parts.append(self.step(f"{name}-{start}", partial(work, batch)))
                after(parts[-1])
                bar.update(len(batch))
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
