_target_: hydra_plugins.pcbench_sweeper.CellSweeper
max_batch_size: null
params: null
