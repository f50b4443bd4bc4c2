# Wisconsin breast cancer, from scikit-learn: 30 features, 2 classes.
defaults:
  - /base_split@_here_

_target_: pcbench.sweep.components.datasets.Wdbc
name: wdbc
