defaults:
  - /model/conv_small@_here_
