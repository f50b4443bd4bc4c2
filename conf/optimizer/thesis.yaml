# As in the thesis: online EM for a generative convolutional circuit, and Adam for all else.
defaults:
  - /base_em@_here_

_target_: pcbench.sweep.components.optimizers.AsInThesis
name: thesis
lr: null # Adam's; null: the model's own default
em_lr: 0.05
