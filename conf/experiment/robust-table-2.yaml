# @package _global_
# Likelihood of cutset networks.
mode:
  adversary: greedy # as in the paper

hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/robust-table-2/${scale.name}
  sweeper:
    params:
      dataset: ${scale.datasets}
      model: cnet
      mode: generative,robust,regularized
      attack: greedy,random,worst_case
      h: ${scale.budgets}
