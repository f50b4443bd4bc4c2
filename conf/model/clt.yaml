# @package _global_
# A Chow-Liu tree: a cutset network without cuts.
defaults:
  - /model/cnet@_here_

model:
  _target_: pcbench.sweep.components.models.ChowLiu
  name: clt
  max_depth: 0
