# @package _global_
# Image completion by the standard and the robust circuit.
h: 5

trainer:
  max_epochs: ${scale.image_epochs}

hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/robust-fig-1/${scale.name}
  sweeper:
    params:
      dataset: ${scale.image_dataset}
      model: ${scale.latent_model}
      mode: generative,robust
      attack: completion
