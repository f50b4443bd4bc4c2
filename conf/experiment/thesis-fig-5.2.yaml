# @package _global_
# Accuracy on MNIST-C.
defaults:
  - thesis-table-4.3

hydra:
  sweeper:
    params:
      dataset: ${scale.corrupted_images}
      attack: mnist_c
