# @package _global_
# Adversarial distance on synthetic data.
defaults:
  - thesis-table-D

hydra:
  sweeper:
    params:
      attack: hsj,min_norm
