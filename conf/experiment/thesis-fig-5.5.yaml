# @package _global_
# Adversarial distance on images.
defaults:
  - thesis-table-4.3

hydra:
  sweeper:
    params:
      dataset: ${scale.attacked_images}
      attack: hsj,min_norm
      norm: ${scale.image_norms}
