defaults:
  - override /optimizer@_global_.optimizer: averaged_em

_target_: pcbench.sweep.components.models.Cutset
name: cnet
max_depth: 7
min_rows: 10
smoothing: 1.0
