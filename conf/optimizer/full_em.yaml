# EM with one update an epoch, so batch_size affects memory only.
_target_: pcbench.sweep.components.optimizers.FullEm
name: full_em
lr: 1.0
pseudocount: 0.0
