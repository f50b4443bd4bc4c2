# EM that weighs all batches of an epoch alike. Exact for a generative clt or cnet.
_target_: pcbench.sweep.components.optimizers.AveragedEm
name: averaged_em
lr: 0.5 # the share of the past that a new epoch forgets
