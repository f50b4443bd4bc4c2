# @package _global_
# Adversarial distance on tables, model by model.
defaults:
  - thesis-fig-5.7
