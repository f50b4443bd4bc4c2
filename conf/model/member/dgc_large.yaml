defaults:
  - /model/dgc_large@_here_
