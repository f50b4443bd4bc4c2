# Worker processes on this machine, which share its cores and GPUs.
_target_: pcbench.sweep.launchers.parallel.Parallel
name: parallel
workers: null # null: one for each core, up to 8
