# @package _global_
# Adversarial examples for one image circuit.
defaults:
  - thesis-fig-5.6

hydra:
  sweeper:
    params:
      norm: l2
