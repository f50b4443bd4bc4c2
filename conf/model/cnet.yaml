# @package _global_
# A cutset network: grown, then pruned on the validation split.
defaults:
  - /base_cutset@model
  - override /optimizer: averaged_em
