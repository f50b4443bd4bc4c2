# @package _global_
# Accuracy under Gaussian noise.
defaults:
  - thesis-fig-5.1
