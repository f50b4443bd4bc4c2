# @package _global_
# The thesis's reference CNN.
defaults:
  - override /stopping: network

model:
  _target_: pcbench.sweep.components.networks.Cnn
  name: cnn
  dropout: 0.5
