# @package _global_
# A ReLU network of its own size.
defaults:
  - override /stopping: network

model:
  _target_: pcbench.sweep.components.networks.Mlp
  name: mlp
  depth: 2 # hidden layers
  width: 256
