defaults:
  - cnet

_target_: pcbench.sweep.components.models.ChowLiu
name: clt
max_depth: 0
