# @package _global_
# Proven lower bounds for robustly trained circuits.
h: 3

attack:
  transfers: false

hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/robust-certified/${scale.name}
  sweeper:
    params:
      dataset: ${scale.certified_datasets}
      model: rat,hclt
      mode: robust
      attack: worst_case
