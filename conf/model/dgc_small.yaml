# The thesis's small DGC-SPN.
_target_: pcbench.sweep.components.image_models.Convolutional
name: dgc_small
leaves: 4 # units for each pixel
channels: [32, 64, 64, 64, 128] # sums in each cell, layer by layer
local: 2 # the first layers, whose cells have weights of their own
dense_first: false # whether the first product takes all combinations of units
overlapping: true
min_variance: 0.5 # of a Gaussian leaf
dropout: 0.0 # log-dropout, below the class roots
