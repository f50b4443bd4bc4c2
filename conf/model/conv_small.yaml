# The thesis's small convolutional SPN.
defaults:
  - /base_image@_here_

_target_: pcbench.sweep.components.image_models.Convolutional
name: conv_small
leaves: 4 # units for each pixel
channels: [32, 64, 128, 256] # sums in each cell, layer by layer
local: 2 # the first layers, whose cells have weights of their own
dense_first: false # whether the first product takes all combinations of units
overlapping: false
dropout: 0.0 # log-dropout, below the class roots
