# The thesis's small DGC-SPN.
defaults:
  - /model/conv_small@_here_

name: dgc_small
channels: [32, 64, 64, 64, 128]
overlapping: true
