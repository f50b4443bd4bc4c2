# @package _global_
# A masked MLP with an exact likelihood.
defaults:
  - /model/mlp@_here_
  - /base_real@model

model:
  _target_: pcbench.sweep.components.networks.Made
  name: made
