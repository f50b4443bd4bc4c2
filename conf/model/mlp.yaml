# @package _global_
# A ReLU network of its own size.
model:
  _target_: pcbench.sweep.components.networks.Mlp
  name: mlp
  depth: 2 # hidden layers
  width: 256

# Its steps are far smaller than a circuit's, so it needs longer to show progress.
stopping:
  halve_after: 2
  stop_after: 6
  min_batches: 30
