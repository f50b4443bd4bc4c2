# @package _global_
# Adversarial distance on MNIST, as the training set grows.
defaults:
  - thesis-table-4.3

hydra:
  sweeper:
    params:
      dataset: ${scale.digit_images}
      model: ${scale.growing_models}
      mode: discriminative,generative
      attack: hsj,min_norm
    grids:
      # Their epochs are short, so they are limited in steps, and counted together.
      fewer:
        dataset.train_rows: ${scale.fewer_images}
        optimizer: ${scale.image_optimizer}
        trainer.max_epochs: 1000
        trainer.max_steps: ${scale.fewer_images_steps}
        stopping.min_batches: 30
