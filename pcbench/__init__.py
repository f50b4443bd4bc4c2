"""Measure and improve the robustness of probabilistic circuits."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from pcbench.errors import PcbenchError

if TYPE_CHECKING:
    from pcbench.model import Model

__all__ = ["PcbenchError", "load"]
__version__ = "0.1.0"


def load(path: str | os.PathLike[str]) -> Model:
    """Open a stored model: on the CPU, in eval mode, with frozen parameters."""
    from pcbench.model_file import load_model  # torch takes seconds to import

    return load_model(path)
