# @package _global_
# The worst case of model.path=FILE as it is, and after robust training from its own weights.
defaults:
  - override /model: file
  - override /attack: worst_case

report: true

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      mode: given,robust
