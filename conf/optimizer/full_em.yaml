# EM with one update an epoch.
_target_: pcbench.sweep.components.optimizers.FullEm
name: full_em
lr: 1.0
batch_size: 100 # affects memory only
pseudocount: 0.0
