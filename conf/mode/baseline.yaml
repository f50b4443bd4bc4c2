# @package _global_
# Maximise log p(y | x) of the neural network matched to the chosen circuit.
defaults:
  - override /optimizer: adam

mode:
  _target_: pcbench.sweep.components.modes.Baseline
  name: baseline

# Its steps are far smaller than a circuit's, so it needs longer to show progress.
stopping:
  halve_after: 2
  stop_after: 6
  min_batches: 30
