# @package _global_
# Maximise log p(y | x) of the neural network matched to the chosen circuit.
defaults:
  - override /optimizer: adam
  - override /stopping: network

mode:
  _target_: pcbench.sweep.components.modes.Baseline
  name: baseline
