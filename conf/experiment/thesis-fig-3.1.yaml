# @package _global_
# The corruptions of MNIST-C.
# The output needs no trained model, only records.
trainer:
  max_steps: 1

samples: 10

hydra:
  mode: MULTIRUN
  sweep:
    dir: multirun/${hydra.runtime.choices.experiment}/${scale.name}
  sweeper:
    params:
      dataset: ${scale.corrupted_images}
      model: mlp
      mode: baseline
      attack: mnist_c
