# @package _global_
# The distribution of adversarial distances on one image circuit.
defaults:
  - thesis-fig-5.5

hydra:
  sweeper:
    params:
      dataset: ${scale.digit_images}
      model: dgc_small
