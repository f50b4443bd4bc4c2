# @package _global_
# Tests of the difference in adversarial distance on tables.
defaults:
  - thesis-fig-5.7
