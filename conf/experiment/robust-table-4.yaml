# @package _global_
# Prediction by cutset networks.
mode:
  adversary: greedy # as in the paper

hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/robust-table-4/${scale.name}
  sweeper:
    params:
      dataset: ${scale.datasets}
      model: cnet
      mode: generative,robust,regularized
      attack: greedy,random,evidence
      h: ${scale.budgets}
      attack.query: 20,50,80
