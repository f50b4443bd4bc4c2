# The thesis's RAT-SPN for images: one random tree for each class.
defaults:
  - /base_image@_here_

_target_: pcbench.sweep.components.image_models.RatImage
name: rat_image
leaves: 32 # units in a leaf region
sums: 8 # units in an inner region
dropout: 0.0 # log-dropout, below the class roots
