# @package _global_
# The RAT structure, trained by online EM.
defaults:
  - /model/rat@model
  - override /optimizer: online_em

model:
  name: einet
