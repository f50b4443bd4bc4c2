# @package _global_
# The thesis's reference CNN.
model:
  _target_: pcbench.sweep.components.networks.Cnn
  name: cnn
  dropout: 0.5

# Its steps are far smaller than a circuit's, so it needs longer to show progress.
stopping:
  halve_after: 2
  stop_after: 6
  min_batches: 30
