# @package _global_
# The average of several circuits. model/member=cnet chooses their structure.
defaults:
  - _self_
  - member@model.member: hclt_large

model:
  _target_: pcbench.sweep.components.composites.Mixture
  name: mixture
  members: 4
  bagged: true # each learns its structure from rows that are drawn with replacement

optimizer:
  batch_size: null
