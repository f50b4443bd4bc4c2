"""Hydra loads sweepers only from this namespace."""

from pcbench.sweep.hydra.sweeper import GridSweeper


class CellSweeper(GridSweeper):
    pass
