# EM on running averages of the counts, with an update after every batch.
defaults:
  - /base_em@_here_

_target_: pcbench.sweep.components.optimizers.OnlineEm
name: online_em
lr: 0.05 # the weight of the newest batch
