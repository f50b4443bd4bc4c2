# @package _global_
# What robustness costs in clean likelihood, as h and λ vary.
attack:
  transfers: false

hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/robust-tradeoff/${scale.name}
  sweeper:
    params:
      dataset: ${scale.tradeoff_datasets}
      model: hclt
      mode: generative,robust,regularized
      attack: worst_case
      h: ${scale.tradeoff_budgets}
      mode.lam: 0.25,1,4
