defaults:
  - /model/conv_large@_here_
