# The thesis's large DGC-SPN.
defaults:
  - /model/conv_small@_here_

name: dgc_large
leaves: 16
channels: [16, 32, 32, 64, 64]
local: 5
overlapping: true
