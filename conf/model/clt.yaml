# @package _global_
# A Chow-Liu tree: a cutset network without cuts.
defaults:
  - /model/cnet@_here_

model:
  name: clt
  max_depth: 0
