_target_: hydra_plugins.pcbench_sweeper.CellSweeper
params: null
grids: null
exclude: null
