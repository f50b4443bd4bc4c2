# A RAT-SPN with the robust paper's sizes.
defaults:
  - /base_real@_here_

_target_: pcbench.sweep.components.models.Rat
name: rat
depth: null # null: 3, or less if the data has too few features
repetitions: 50
leaves: 10 # units in a leaf region
sums: 10 # units in an inner region
