"""How the commands use the CPU's cores."""

import os


def share_the_cores() -> None:
    """Call this before torch is imported. Its threads would spin while they wait for each other,
    which makes training many times slower as soon as another process takes a core."""
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
