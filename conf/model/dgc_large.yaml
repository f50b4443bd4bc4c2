# The thesis's large DGC-SPN.
_target_: pcbench.sweep.components.image_models.Convolutional
name: dgc_large
leaves: 16 # units for each pixel
channels: [16, 32, 32, 64, 64] # sums in each cell, layer by layer
local: 5 # the first layers, whose cells have weights of their own
dense_first: false # whether the first product takes all combinations of units
overlapping: true
min_variance: 0.5 # of a Gaussian leaf
dropout: 0.0 # log-dropout, below the class roots
