# The default configuration of the thesis's Table 4.2: 10 classes.
defaults:
  - /base_split@_here_

_target_: pcbench.sweep.components.datasets.Synthetic
name: synthetic
rows: 10000
features: 20 # those that are neither informative nor redundant are noise
informative: 5
redundant: 3
seed: 0 # draws the rows
