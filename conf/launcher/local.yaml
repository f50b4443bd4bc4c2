# @package _global_
# One cell after another, in this process.
defaults:
  - override /hydra/launcher: basic
