# The thesis's large convolutional SPN.
_target_: pcbench.sweep.components.image_models.Convolutional
name: conv_large
leaves: 4 # units for each pixel
channels: [256, 512, 512, 1024] # sums in each cell, layer by layer
local: 4 # the first layers, whose cells have weights of their own
dense_first: true # whether the first product takes all combinations of units
overlapping: false
min_variance: 0.5 # of a Gaussian leaf
dropout: 0.1 # log-dropout, below the class roots
