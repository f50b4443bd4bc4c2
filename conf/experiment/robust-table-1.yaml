# @package _global_
# Likelihood of circuits with latent variables.
hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/robust-table-1/${scale.name}
  sweeper:
    params:
      dataset: ${scale.datasets}
      model: ${scale.latent_model}
      mode: generative,robust,regularized
      attack: greedy,random
      h: ${scale.budgets}
