"""The norms of attacks on continuous data, by the names that users give them."""

import math
from typing import Literal

Norm = Literal["l2", "linf"]
NORMS: dict[str, float] = {"l2": 2, "linf": math.inf}
