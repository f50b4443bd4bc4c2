# @package _global_
# Prediction by circuits with latent variables.
hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/robust-table-3/${scale.name}
  sweeper:
    params:
      dataset: ${scale.datasets}
      model: ${scale.latent_model}
      mode: generative,robust,regularized
      attack: greedy,random,evidence
      h: ${scale.budgets}
      attack.query: 20,50,80
