# @package _global_
# Adversarial distance on tables.
defaults:
  - thesis-table-C

hydra:
  sweeper:
    params:
      model.depth: ${scale.depths}
      attack: cw,fgm,hsj,min_norm
      norm: l2,linf
