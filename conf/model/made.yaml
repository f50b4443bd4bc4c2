# @package _global_
# A masked MLP with an exact likelihood.
defaults:
  - /model/mlp@_here_

model:
  _target_: pcbench.sweep.components.networks.Made
  name: made
  min_variance: 0.01 # of a Gaussian conditional
