# The thesis's large convolutional SPN.
defaults:
  - /model/conv_small@_here_

name: conv_large
channels: [256, 512, 512, 1024]
local: 4
dense_first: true
dropout: 0.1
