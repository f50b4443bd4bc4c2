# @package _global_
# Your own table in every mode that suits it, under the attack that suits it, with a report.
defaults:
  - override /dataset: table

report: true

samples: 200

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      mode: baseline,discriminative,hybrid,generative,adversarial,robust
      attack: none,greedy,min_norm
