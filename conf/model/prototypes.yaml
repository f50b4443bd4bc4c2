# @package _global_
# For each class, a mixture of units that share their variances. Its proof is tight.
defaults:
  - /base_real@model

model:
  _target_: pcbench.sweep.components.models.Prototypes
  name: prototypes
  units: null # of a class; null: one for 16 training rows, from 2 to 200
  binned: false # see only on which side of its range's middle a number lies; for large eps in linf

optimizer:
  batch_size: null
